package tasks

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/tensor"
)

// A recording is a case of testdata/record.py, with Python's answers as JSON.
type recording struct {
	Task   string            `json:"task"`
	Model  string            `json:"model"`
	Inputs []string          `json:"inputs"`
	Pair   *string           `json:"pair"`
	Labels []string          `json:"labels"`
	Large  bool              `json:"large"`
	Want   []json.RawMessage `json:"want"`
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode[T any](data []byte) (value T) {
	err := json.Unmarshal(data, &value)
	return must(value, err)
}

func (r recording) predict(t *testing.T) ([]Prediction, error) {
	ctx, on := t.Context(), pretrained.WithFactory(tensor.Factory{Device: expect.Device(t)})
	switch r.Task {
	case "choose", "choose-each":
		choices := Choices{Labels: r.Labels, Several: r.Task == "choose-each"}
		labels, err := must(LoadClassifier(ctx, r.Model, on)).ZeroShot(ctx, r.Inputs, choices)
		return convert(labels, labelled), err
	case "complete", "respond":
		g := must(LoadGenerator(ctx, r.Model, on))
		g.Settings.MaxNew = 12
		return as(wrote, g.Generate)(ctx, r.Inputs)
	}
	p := must(LoadPredictor(ctx, r.Model, on))
	if r.Pair != nil {
		return p.PredictPairs(ctx, convert(r.Inputs, func(text string) Pair { return Pair{text, *r.Pair} }))
	}
	return p.Predict(ctx, r.Inputs)
}

func (r recording) check(t *testing.T) {
	got, err := r.predict(t)
	expect.NoError(t, err)
	if len(got) != len(r.Inputs) || len(r.Want) != len(r.Inputs) {
		t.Fatalf("%d results and %d recorded for %d inputs", len(got), len(r.Want), len(r.Inputs))
	}
	for i, prediction := range got {
		if r.Task == "classify-image" { // the pipeline keeps the best five
			prediction.Labels = prediction.Labels[:min(5, len(prediction.Labels))]
		}
		line := must(json.Marshal(prediction))
		d := distance(decode[any](line), decode[any](r.Want[i]))
		if d > 1e-3 {
			t.Errorf("%q:\n got %.600s\nwant %.600s", r.Inputs[i], line, r.Want[i])
		}
		t.Logf("off by %.1g", d)
	}
}

// distance is the largest difference between the numbers of two JSON values, or infinite if
// anything else differs.
func distance(a, b any) (d float64) {
	switch a := a.(type) {
	case float64:
		if b, ok := b.(float64); ok {
			return math.Abs(a - b)
		}
	case string:
		if a == b {
			return 0
		}
	case []any:
		if b, ok := b.([]any); ok && len(a) == len(b) {
			for i := range a {
				d = max(d, distance(a[i], b[i]))
			}
			return d
		}
	case map[string]any:
		if b, ok := b.(map[string]any); ok && len(a) == len(b) {
			for key := range a {
				d = max(d, distance(a[key], b[key]))
			}
			return d
		}
	}
	return math.Inf(1)
}

func checkAll(t *testing.T, recorded []byte) {
	for _, r := range decode[[]recording](recorded) {
		t.Run(r.Task+" "+filepath.Base(r.Model), r.check)
		runtime.GC()
	}
}

func TestTinyModelsAnswerAsRecorded(t *testing.T) {
	t.Chdir("testdata")
	checkAll(t, must(os.ReadFile("recorded.json")))
}

func TestSmallPublishedModels(t *testing.T) { checkPublished(t, false) }

func TestLargePublishedModels(t *testing.T) { checkPublished(t, true) }

func checkPublished(t *testing.T, large bool) {
	python, testdata := os.Getenv("STRUT_PYTHON"), must(filepath.Abs("testdata"))
	if python == "" || os.Getenv("STRUT_HUB") != "1" {
		t.Skip("needs STRUT_PYTHON and STRUT_HUB=1")
	}
	cases := decode[[]recording](must(os.ReadFile("testdata/published.json")))
	cases = slices.DeleteFunc(cases, func(r recording) bool { return r.Large != large })
	t.Chdir(t.TempDir())
	output := func(command *exec.Cmd) []byte {
		var problems bytes.Buffer
		command.Stdin, command.Stderr = bytes.NewReader(must(json.Marshal(cases))), &problems
		out, err := command.Output()
		if err != nil {
			t.Fatalf("%v: %v\n%s", command, err, &problems)
		}
		return out
	}
	output(exec.Command("bash", filepath.Join(testdata, "inputs.sh"), strconv.FormatBool(large)))
	checkAll(t, output(exec.Command(python, filepath.Join(testdata, "record.py"), "--stdin")))
}
