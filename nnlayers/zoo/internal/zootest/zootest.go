// Package zootest compares the zoo's models with what zootest.py recorded of transformers and timm.
// docs/internals/adding-a-model.md shows its use.
package zootest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A Suite tests the models of one package, which it loads as an M.
type Suite[M module.Module] struct {
	// Run is the twin of run in testdata/record.py: it returns the same outputs by the same names.
	// Floats must be within 1e-3, and integers equal.
	Run func(t *testing.T, model M, inputs state.Dict) state.Dict
	// Folders is a pattern for the tiny models' folders in testdata. The default is all of them.
	Folders string
	// Options are passed to every load and save.
	Options []pretrained.Option
}

// Tiny compares the outputs and gradients of each tiny model, and its outputs after a save.
// The models are on the device that STRUT_DEVICE names.
func (s Suite[M]) Tiny(t *testing.T) {
	for _, folder := range s.tinyFolders(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			want, model := readRecording(t, folder), s.Load(t, folder)
			outputs := s.Run(t, model, want.inputs)
			want.checkOutputs(t, outputs)
			s.check(t, s.save(t, model), want)
			replaceByGradients(t, model, outputs)
			want.checkGradients(t, s.save(t, model))
			if device := chosenDevice(t); device != tensor.CPU {
				s.stepInBFloat16(t, folder, want.inputs, device)
			}
		})
	}
}

// Python has transformers or timm load what Strut saves of each tiny model, with no key missing or
// left over, and compares the outputs. It needs STRUT_PYTHON.
func (s Suite[M]) Python(t *testing.T) {
	python, folders := python(t), s.tinyFolders(t)
	var saved []string
	for _, folder := range folders {
		saved = append(saved, s.save(t, s.Load(t, folder)))
	}
	for i, want := range record(t, python, saved) {
		t.Run(filepath.Base(folders[i]), func(t *testing.T) { s.check(t, folders[i], want) })
	}
}

// Hub compares the outputs of published models. It needs STRUT_PYTHON and STRUT_HUB=1.
func (s Suite[M]) Hub(t *testing.T, names ...string) {
	if os.Getenv("STRUT_HUB") != "1" {
		t.Skip("set STRUT_HUB=1 to download models")
	}
	for i, want := range record(t, python(t), names) {
		t.Run(names[i], func(t *testing.T) { s.check(t, names[i], want) })
		runtime.GC() // one large model at a time
	}
}

// Load returns the model in a folder or on the hub.
func (s Suite[M]) Load(t *testing.T, name string) M {
	t.Helper()
	return s.loadAs(t, name, tensor.Factory{Device: chosenDevice(t)})
}

func (s Suite[M]) loadAs(t *testing.T, name string, f tensor.Factory) M {
	t.Helper()
	options := append([]pretrained.Option{pretrained.WithFactory(f)}, s.Options...)
	model, err := pretrained.Load[M](t.Context(), name, options...)
	must(t, err)
	return model
}

// Greedy returns the count most likely ids, [1, count], that follow prompt, [1, length].
func Greedy(
	t *testing.T, model pretrained.LanguageModel, prompt *tensor.Tensor, count int,
) *tensor.Tensor {
	t.Helper()
	var ids []int64
	start := tensor.ToSlice[int64](prompt)
	for id, err := range pretrained.GenerateIDs(model, start, count, generation.Sampler{}) {
		must(t, err)
		ids = append(ids, id)
	}
	return tensor.FromSlice(ids, 1, len(ids))
}

func (s Suite[M]) tinyFolders(t *testing.T) (folders []string) {
	pattern := s.Folders
	if pattern == "" {
		pattern = "*"
	}
	files, err := filepath.Glob(filepath.Join("testdata", pattern, recordingFile))
	must(t, err)
	if len(files) == 0 {
		t.Fatalf("no recording is in testdata/%s", pattern)
	}
	for _, file := range files {
		folders = append(folders, filepath.Dir(file))
	}
	return folders
}

func (s Suite[M]) check(t *testing.T, name string, want recording) {
	t.Helper()
	model := s.Load(t, name)
	grad.Without(func(...*tensor.Tensor) { want.checkOutputs(t, s.Run(t, model, want.inputs)) })
}

func (s Suite[M]) save(t *testing.T, model M) (folder string) {
	t.Helper()
	folder = t.TempDir()
	must(t, pretrained.Save(folder, model, nil, s.Options...))
	return folder
}

func python(t *testing.T) string {
	path := os.Getenv("STRUT_PYTHON")
	if path == "" {
		t.Skip("set STRUT_PYTHON to a Python with transformers and timm")
	}
	return path
}

// record runs the package's script on folders or hub names.
func record(t *testing.T, python string, names []string) (recordings []recording) {
	_, thisFile, _, _ := runtime.Caller(0)
	out := t.TempDir()
	arguments := append([]string{"-B", "testdata/record.py", "outputs", out}, names...)
	command := exec.CommandContext(t.Context(), python, arguments...)
	command.Env = append(os.Environ(), "PYTHONPATH="+filepath.Dir(thisFile))
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for i := range names {
		recordings = append(recordings, readRecording(t, filepath.Join(out, strconv.Itoa(i))))
	}
	return recordings
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
