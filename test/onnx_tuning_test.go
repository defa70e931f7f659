package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state"
	"github.com/strut/strut/state/onnx"
)

// After a step of SGD an imported model gives what PyTorch's does, also when it is written back.
func TestONNXTuningWithPython(t *testing.T) {
	python, root := os.Getenv("STRUT_PYTHON"), t.TempDir()
	if python == "" {
		t.Skip("STRUT_PYTHON names no Python with PyTorch, onnx and onnxruntime")
	}
	script := func(command string) {
		if out, err := exec.Command(python, "peers/onnx_tuning.py", command, root).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	script("export")
	for _, entry := range expect.Must(os.ReadDir(root)) {
		t.Run(entry.Name(), func(t *testing.T) {
			folder := filepath.Join(root, entry.Name())
			model := expect.Must(onnx.Import(filepath.Join(folder, "model.onnx")))
			step := expect.Must(state.Read(filepath.Join(folder, "step.npz")))
			expect.NoError(t, grad.Backward(model.Forward(step["x"]).Sin().Sum()))
			expect.NoError(t, optim.NewSGD(model, 0.01).Step())
			expect.Close(t, "the output", grad.Infer(model.Forward, step["x"]), step["after"],
				expect.Tolerance{Relative: 1e-4, Absolute: 1e-4})
			expect.NoError(t, model.Save(filepath.Join(folder, "tuned.onnx")))
		})
	}
	script("check")
}
