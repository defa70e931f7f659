package zootest

import (
	"cmp"
	"os"
	"testing"

	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func chosenDevice(t *testing.T) tensor.Device {
	device, err := tensor.OpenDevice(cmp.Or(os.Getenv("STRUT_DEVICE"), "cpu"))
	must(t, err)
	return device
}

// stepInBFloat16 runs a model in bfloat16 and trains it for a step. Tiny random models magnify
// rounding, so the measure is float32: the device may be three times as far from it as the CPU is.
func (s Suite[M]) stepInBFloat16(
	t *testing.T, folder string, inputs state.Dict, device tensor.Device,
) {
	exact := s.step(t, folder, inputs, tensor.Factory{})
	onCPU := s.step(t, folder, inputs, tensor.Factory{DType: tensor.BFloat16})
	onDevice := s.step(t, folder, inputs, tensor.Factory{DType: tensor.BFloat16, Device: device})
	for name, want := range exact {
		miss := func(results state.Dict) float64 {
			return results[name].Sub(want).VectorNorm(2).Item() / want.VectorNorm(2).Item()
		}
		if !(miss(onDevice) <= 3*miss(onCPU)+0.02) {
			t.Errorf("in bfloat16 %s is off by %.2g, and on the CPU by %.2g",
				name, miss(onDevice), miss(onCPU))
		}
	}
}

// step returns the differentiable outputs, all gradients and all weights after a step, as float32
// on the CPU.
func (s Suite[M]) step(t *testing.T, folder string, inputs state.Dict, f tensor.Factory) state.Dict {
	model, placed := s.loadAs(t, folder, f), state.Dict{}
	for name, input := range inputs {
		if placed[name] = input.ToDevice(f.Device); input.DType().IsFloat() {
			placed[name] = placed[name].To(f.DType)
		}
	}
	outputs := s.Run(t, model, placed)
	backward(t, outputs)
	must(t, optim.NewAdamW(model, 0.01).Step())

	flat := func(x *tensor.Tensor) *tensor.Tensor {
		return x.Detach().ToDevice(tensor.CPU).To(tensor.Float32).Reshape(-1)
	}
	var gradients, weights []*tensor.Tensor
	for _, p := range module.Parameters(model) {
		if weights = append(weights, flat(p.Stored())); p.Grad() != nil {
			gradients = append(gradients, flat(p.Grad()))
		}
	}
	results := state.Dict{
		"the gradient": tensor.Cat(0, gradients...), "the stepped model": tensor.Cat(0, weights...),
	}
	for name, output := range outputs {
		if output.RequiresGrad() {
			results[name] = flat(output)
		}
	}
	return results
}
