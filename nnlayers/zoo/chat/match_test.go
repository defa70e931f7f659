package chat_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/chat"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
)

// cases is what testdata/record.py writes. A template has a result for each chat, or for the first.
type cases struct {
	Chats []struct {
		Messages []chat.Message `json:"conversation"`
		Tools    []json.RawMessage
		Prompt   bool  `json:"add_generation_prompt"`
		Continue bool  `json:"continue_final_message"`
		Thinking *bool `json:"enable_thinking"`
	}
	Templates []struct {
		Name, Source string
		Results      []result
	}
}

type result struct {
	Text, Error string
	IDs         []int64
	Mask        []int
}

func readCases(t testing.TB, file string) (c cases) {
	data, err := os.ReadFile(file)
	expect.NoError(t, err)
	expect.NoError(t, json.Unmarshal(data, &c))
	return c
}

func loadTokenizer(t testing.TB, name string) *pretrained.Tokenizer {
	tokenizer, err := pretrained.LoadTokenizer(t.Context(), name)
	expect.NoError(t, err)
	return tokenizer
}

func compare(t *testing.T, file, model string) {
	c, tokenizer := readCases(t, file), loadTokenizer(t, model)
	for _, recorded := range c.Templates {
		t.Run(recorded.Name, func(t *testing.T) {
			template, err := chat.Parse(recorded.Source, tokenizer)
			if err != nil && recorded.Results[0].Error != "" {
				return
			}
			expect.NoError(t, err)
			for i, want := range recorded.Results {
				given := c.Chats[i]
				o := chat.Options{
					Tools: given.Tools, AddGenerationPrompt: given.Prompt, ContinueFinalMessage: given.Continue,
					Trusted: true, Now: time.Date(2025, 3, 4, 5, 6, 7, 0, time.UTC),
				}
				if given.Thinking != nil {
					o.Variables = map[string]any{"enable_thinking": *given.Thinking}
				}
				want.check(t, template, given.Messages, o)
			}
		})
	}
}

func (want result) check(t *testing.T, template *chat.Template, m []chat.Message, o chat.Options) {
	text, err := template.Render(m, o)
	if text != want.Text || (err == nil) != (want.Error == "") {
		t.Errorf("\n got %q, %v\nwant %q, %s", text, err, want.Text, want.Error)
		return
	}
	if ids, _ := template.Encode(m, o); want.IDs != nil && !slices.Equal(ids, want.IDs) {
		t.Errorf("%q:\n got %v\nwant %v", text, ids, want.IDs)
	}
	if slices.Contains(want.Mask, 1) {
		_, mask, err := template.EncodeForTraining(m, o)
		expect.NoError(t, err)
		if !slices.EqualFunc(mask, want.Mask, func(got bool, want int) bool { return got == (want == 1) }) {
			t.Errorf("%q:\n got %v\nwant %v", text, mask, want.Mask)
		}
	}
}

func TestTemplatesMatchTransformers(t *testing.T) { compare(t, "testdata/cases.json", "testdata") }

// STRUT_CHAT_TEMPLATES may be a pattern for the files of further templates.
func TestHubModels(t *testing.T) {
	python := os.Getenv("STRUT_PYTHON")
	if python == "" || os.Getenv("STRUT_HUB") != "1" {
		t.Skip("set STRUT_PYTHON to a Python with transformers, and STRUT_HUB=1")
	}
	const model = "HuggingFaceTB/SmolLM2-135M-Instruct"
	others, err := filepath.Glob(os.Getenv("STRUT_CHAT_TEMPLATES"))
	expect.NoError(t, err)
	file := filepath.Join(t.TempDir(), "cases.json")
	arguments := append([]string{"-B", "testdata/record.py", file, model}, others...)
	if output, err := exec.CommandContext(t.Context(), python, arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	compare(t, file, model)
}
