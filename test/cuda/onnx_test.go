//go:build cuda

package cuda_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/export"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/state"
	"github.com/strut/strut/state/onnx"
	"github.com/strut/strut/tensor"
)

// exportedFromGPU returns the path of a file with a dynamic batch and length, which therefore
// computes its shapes as it runs, and inputs and logits on the CPU.
func exportedFromGPU(t *testing.T) (path string, inputs state.Dict, logits *tensor.Tensor) {
	model, ids := smallLlama(), tensor.FromSlice([]int{3, 1, 4, 15, 9, 2}, 2, 3)
	path, logits = filepath.Join(t.TempDir(), "model.onnx"), model.Forward(ids)
	expect.NoError(t, module.ToDevice(model, openGPU(t)))
	expect.NoError(t, export.ONNX(t.Context(), path, model))
	if device := generation.DeviceOf(model); device != openGPU(t) {
		t.Errorf("the export left the model on %v", device)
	}
	return path, state.Dict{"input_ids": ids, "attention_mask": ids.OnesLike()}, logits
}

func importedOn(
	t *testing.T, device tensor.Device, path string, inputs state.Dict,
) (*onnx.Model, state.Dict) {
	model, moved := expect.Must(onnx.Import(path)), state.Dict{}
	expect.NoError(t, module.ToDevice(model, device))
	for name, input := range inputs {
		moved[name] = input.ToDevice(device)
	}
	return model, moved
}

func TestImportedModelRunsWithoutWaiting(t *testing.T) {
	path, inputs, want := exportedFromGPU(t)
	model, inputs := importedOn(t, openGPU(t), path, inputs)
	infer := func() *tensor.Tensor { return expect.Must(model.Infer(t.Context(), inputs))["logits"] }
	expect.AsOnCPU(t, "the logits", openGPU(t), infer(), want, 16)

	if os.Getenv("STRUT_CUDA_UNCACHED") == "1" {
		return // without its cache the allocator waits before it frees
	}
	waits := standInCounter(t, "cudasim_waits")
	before := waits()
	infer()
	if n := waits() - before; n != 0 {
		t.Errorf("it waited %d times", n)
	}
}

func TestImportedModelHasTheCPUsGradients(t *testing.T) {
	path, inputs, _ := exportedFromGPU(t)
	gradientsOn := func(device tensor.Device) *tensor.Tensor {
		model, inputs := importedOn(t, device, path, inputs)
		expect.NoError(t, grad.Backward(expect.Must(model.Run(t.Context(), inputs))["logits"].Sum()))
		var all []*tensor.Tensor
		for _, p := range module.Parameters(model) {
			all = append(all, p.Grad().Reshape(-1))
		}
		return tensor.Cat(0, all...)
	}
	expect.AsOnCPU(t, "the gradients", openGPU(t), gradientsOn(openGPU(t)), gradientsOn(tensor.CPU), 16)
}

func TestCommandRunsAnImportedModel(t *testing.T) {
	program := os.Getenv("STRUT_COMMAND")
	if program == "" {
		t.Skip("set STRUT_COMMAND to a strut that was built with the tag cuda")
	}
	path, inputs, want := exportedFromGPU(t)
	in, out := filepath.Join(t.TempDir(), "in.npz"), filepath.Join(t.TempDir(), "out.npz")
	expect.NoError(t, state.Write(in, inputs))
	command := exec.Command(program, "run", path, "--inputs", in, "--outputs", out, "--device=cuda")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	wantNear(t, "the logits", expect.Must(state.Read(out))["logits"], want, 1e-4)
}
