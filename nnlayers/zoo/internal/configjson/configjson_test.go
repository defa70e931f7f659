package configjson

import (
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
)

func TestWholeFloatsAreSavedWithAPoint(t *testing.T) {
	type inner struct {
		Rate float64 `json:"a"`
	}
	config := struct {
		inner
		Rate   *float32  `json:"b"`
		List   []float64 `json:"c"`
		Nested inner     `json:"d"`
		Count  int       `json:"e"`
		Ratio  float64   `json:"f" arch:"int"`
		Absent *float64  `json:"g"`
	}{Rate: new(float32(-1)), List: []float64{1, 0.5, 1e30}, Count: 2, Ratio: 4}
	got, err := Merged(nil, map[string]any(nil), config, map[string]any{"h": map[string]inner{"x": {1e4}}, "i": 3.0})
	expect.NoError(t, err)
	want := `{"a":0.0,"b":-1.0,"c":[1.0,0.5,1e+30],"d":{"a":0.0},"e":2,"f":4,"g":null,` +
		`"h":{"x":{"a":10000.0}},"i":3.0}`
	if got := strings.Join(strings.Fields(string(got)), ""); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
