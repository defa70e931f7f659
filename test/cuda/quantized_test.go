//go:build cuda

package cuda_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// madeUpWeight is [5, 256]. Whichever of its bytes are scales, they are finite and of like sizes.
func madeUpWeight(encoding tensor.Encoding) *tensor.Tensor {
	weight := core.NewEncoded(kernels.CPU, encoding, prim.Float32, 5, 256)
	bytes, random := make([]byte, weight.Bytes().Numel), rand.New(rand.NewPCG(1, 2))
	for i := range bytes {
		bytes[i] = byte(random.IntN(2)*128 + 56 + random.IntN(8))
	}
	kernels.CPU.Upload(weight.Bytes(), bytes)
	return inner.Public(weight)
}

func TestWeightsInEveryEncoding(t *testing.T) {
	gpu, bias := openGPU(t), tensor.Factory{Generator: tensor.NewGenerator(1)}.Randn(5)
	run := func(weight *tensor.Tensor, tokens int) (y, gradient *tensor.Tensor) {
		ids := tensor.Factory{DType: tensor.Int64, Device: weight.Device()}.Arange(0, float64(tokens), 1)
		x := weight.Embedding(ids.RemainderScalar(5)).RequireGrad()
		y = x.Linear(weight, bias.To(weight.DType()).ToDevice(weight.Device()))
		expect.NoError(t, grad.Backward(y.Sum()))
		return y, x.Grad()
	}
	for encoding := tensor.Dense + 1; encoding < prim.EncodingCount; encoding++ {
		original, path := madeUpWeight(encoding), filepath.Join(t.TempDir(), "weight.safetensors")
		weight := original.ToDevice(gpu).Clone()
		expect.NoError(t, state.Write(path, state.Dict{"weight": weight}))
		for _, back := range []*tensor.Tensor{weight, weight.ToDevice(tensor.CPU)} {
			if back.Encoding() != encoding {
				t.Errorf("%v became %v", encoding, back.Encoding())
			}
			wantNear(t, "the moved weight", back.Dequantize(), original.Dequantize(), 0)
		}
		wantNear(t, "the saved weight",
			expect.Must(state.Read(path))["weight"].Dequantize().To(tensor.Float32), original.Dequantize(), 0)

		for _, dtype := range []tensor.DType{tensor.Float32, tensor.BFloat16} {
			for _, tokens := range []int{1, 3, 20} { // the last are too many to multiply by the blocks
				y, gradient := run(weight.To(dtype), tokens)
				wantY, wantGradient := run(original.To(dtype).Dequantize(), tokens)
				what := fmt.Sprint(tokens, " tokens in ", dtype, " by ", encoding)
				expect.AsOnCPU(t, what, gpu, y, wantY, 4)
				expect.AsOnCPU(t, "the gradient of "+what, gpu, gradient, wantGradient, 4)
			}
		}
	}
}

func TestOneTokenTakesOneLaunchByQuantizedWeights(t *testing.T) {
	gpu, launches := openGPU(t), standInCounter(t, "cudasim_launches")
	weight := madeUpWeight(tensor.Q4_K).ToDevice(gpu)
	x, bias := tensor.Ones(1, 256).ToDevice(gpu), tensor.Ones(5).ToDevice(gpu)
	before := launches()
	x.Linear(weight, bias)
	if n := launches() - before; n != 1 {
		t.Errorf("it took %d", n)
	}
}

func smallLlama() *llama.Model {
	tensor.Seed(1)
	model := llama.New(llama.Config{
		Vocab: 40, Context: 32, Width: 32, Hidden: 32, Layers: 1, Heads: 2, KVHeads: 1,
	})
	for _, p := range module.Parameters(model) { // so that every part shows in the logits
		p.Stored().Detach().AddInPlace(p.Stored().RandnLike(nil).MulScalar(0.2))
	}
	module.Eval(model)
	return model
}

// The CPU rounds the inputs of quantized layers, so the measure is the dequantized model.
func TestLoRAOnAQuantizedModel(t *testing.T) {
	gpu, want := openGPU(t), smallLlama()
	dense, quantized := t.TempDir(), filepath.Join(t.TempDir(), "model.gguf")
	expect.NoError(t, pretrained.Save(dense, want, nil))
	quantizedThere := module.Clone(want)
	expect.NoError(t, module.ToDevice(quantizedThere, gpu))
	expect.Must(module.Quantize(quantizedThere, tensor.Q4_0))
	expect.NoError(t, pretrained.Save(quantized, quantizedThere, nil))
	expect.Must(module.Quantize(want, tensor.Q4_0))
	expect.NoError(t, module.Dequantize(want))

	train := func(model *llama.Model, device tensor.Device) *tensor.Tensor {
		tensor.Seed(2)
		expect.NoError(t, nnlayers.AddLoRA(model, 2, []string{"q_proj.weight", "down_proj.weight"}))
		ids := tensor.FromSlice([]int{3, 1, 4, 15}, 1, -1).ToDevice(device)
		expect.NoError(t, grad.Backward(model.Forward(ids).Mean()))
		for _, p := range module.Parameters(model) {
			if p.Trainable() {
				p.Stored().Detach().SubInPlace(p.Grad())
			}
		}
		return model.Forward(ids)
	}
	wantLogits := train(want, tensor.CPU)
	onGPU := pretrained.WithFactory(tensor.Factory{Device: gpu})
	for name, model := range map[string]*llama.Model{
		"quantized there": quantizedThere,
		"from GGUF":       expect.Must(pretrained.Load[*llama.Model](t.Context(), quantized, onGPU)),
		"quantized as it is read": expect.Must(
			pretrained.Load[*llama.Model](t.Context(), dense, onGPU, pretrained.Quantized(tensor.Q4_0))),
	} {
		if head := model.LMHead.Weight.Stored(); head.Encoding() != tensor.Q4_0 {
			t.Errorf("%s: the head is %v", name, head)
		}
		expect.AsOnCPU(t, name, gpu, train(model, gpu), wantLogits, 16)
	}
}
