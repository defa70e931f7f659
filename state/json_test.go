package state_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state"
)

type selfDecoding int

func (s *selfDecoding) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, (*int)(s)) }

func TestJSONErrorsGiveTheLine(t *testing.T) {
	var config struct {
		Width int          `json:"width"`
		Sizes []int        `json:"sizes"`
		Own   selfDecoding `json:"own"`
	}
	expect.NoError(t, state.DecodeJSON([]byte("\ufeff{\r\n\"width\": 3\r\n}"), &config))
	if config.Width != 3 {
		t.Errorf("the width is %d", config.Width)
	}
	for text, line := range map[string]string{
		"":                                     "line 1: ",
		"{\n\"width\": 3\n\"own\": 1\n}":       "line 3: ",
		"{\r\n\"width\": 3,\r\n}":              "line 3: ",
		"{\n\"name\": \"open\n}":               "line 2: ",
		"{\n\"width\": 3,\n":                   "line 2: ",
		"{\n\n\"width\": \"3\"\n}":             "line 3: ",
		"{\"sizes\": [\n1,\n2.5\n]}":           "line 3: ",
		"{\n\"width\": 3,\n\n\"own\": true\n}": "line 4: ",
	} {
		expect.Error(t, state.DecodeJSON([]byte(text), &config), line)
	}
}

func TestShardIndexErrorsGiveTheFileAndLine(t *testing.T) {
	const index = "{\n\"metadata\": {\n\"total_size\": 8\n},\n\"weight_map\": {\n\"a\": \"x\",\n\"b\": \"y\"\n}\n}\n"
	path := filepath.Join(t.TempDir(), "model.safetensors.index.json")
	for _, c := range []struct{ good, bad, line string }{
		{"8", "eight", "line 3: "},
		{`"x",`, `"x"`, "line 7: "},
		{`"y"`, `"y",`, "line 8: "},
		{`"y"`, "2", "line 7: "},
		{`"x"`, `"../x"`, "line 6: "},
		{"}\n}\n", "", "line 7: "},
		{"}\n}\n", "}\n}\n}\n", "line 10: "},
	} {
		expect.NoError(t, os.WriteFile(path, []byte("\ufeff"+strings.Replace(index, c.good, c.bad, 1)), 0o666))
		_, err := state.Open(path)
		expect.Error(t, err, filepath.Base(path), c.line)
	}
}

func TestTextWithABraceIsNotTakenForSafetensors(t *testing.T) {
	const text = "```json\n{\"weight_map\": {\"a\": \"shard\"}}\n```\n"
	_, err := state.OpenReader(strings.NewReader(text), int64(len(text)))
	expect.Error(t, err, "unknown format", "```json")
}
