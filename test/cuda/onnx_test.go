//go:build cuda

package cuda_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/export"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/state/onnx"
	"github.com/strut/strut/tensor"
)

// The file has a dynamic batch and length, so it computes its shapes as it runs.
func TestExportedModelRunsWithoutWaiting(t *testing.T) {
	gpu, model, path := openGPU(t), smallLlama(), filepath.Join(t.TempDir(), "model.onnx")
	ids := tensor.FromSlice([]int{3, 1, 4, 15, 9, 2}, 2, 3)
	want := model.Forward(ids)
	expect.NoError(t, module.ToDevice(model, gpu))
	expect.NoError(t, export.ONNX(t.Context(), path, model))
	if device := generation.DeviceOf(model); device != gpu {
		t.Errorf("the export left the model on %v", device)
	}

	imported := expect.Must(onnx.Import(path))
	expect.NoError(t, module.ToDevice(imported, gpu))
	inputs := map[string]*tensor.Tensor{
		"input_ids": ids.ToDevice(gpu), "attention_mask": ids.OnesLike().ToDevice(gpu),
	}
	infer := func() *tensor.Tensor { return expect.Must(imported.Infer(t.Context(), inputs))["logits"] }
	expect.AsOnCPU(t, "the logits", gpu, infer(), want, 16)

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
