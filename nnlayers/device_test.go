package nnlayers_test

import (
	"fmt"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// trainedOn moves k, and returns all that a training pass and then an inference leave behind.
func (k kind) trainedOn(t *testing.T, device tensor.Device, dtype tensor.DType) state.Dict {
	expect.NoError(t, module.To(k.layer, dtype))
	expect.NoError(t, module.ToDevice(k.layer, device))
	for i, given := range k.given {
		if x, ok := given.(*tensor.Tensor); ok && x.DType().IsFloat() {
			k.given[i] = x.To(dtype).ToDevice(device).Clone()
		} else if ok {
			k.given[i] = x.ToDevice(device)
		}
	}
	if k.input().DType().IsFloat() {
		k.input().RequireGrad()
	}
	y := k.forward(k.input())
	expect.NoError(t, grad.Backward(y.Sin().Sum()))
	results := expect.Must(state.Snapshot(k.layer))
	for key, value := range results {
		results[key] = value.ToDevice(device)
	}
	results["the output"], results["the input's gradient"] = y, k.input().Grad()
	results["the output in eval mode"] = grad.Infer(k.forward, k.input())
	for key, p := range module.Parameters(k.layer) {
		results["the gradient of "+key] = p.Grad()
	}
	return results
}

func expectTrainsAsOnCPU(t *testing.T, device tensor.Device, dtype tensor.DType, k, twin kind) {
	got := k.trainedOn(t, device, dtype)
	for what, want := range twin.trainedOn(t, tensor.CPU, dtype) {
		expect.AsOnCPU(t, fmt.Sprint(what, " in ", dtype), device, got[what], want, 16)
	}
}

var trainingDTypes = []tensor.DType{tensor.Float32, tensor.Float64, tensor.BFloat16}

func TestEveryKindOnADevice(t *testing.T) {
	device := expect.Accelerator(t)
	for _, dtype := range trainingDTypes {
		eachKind(t, func(t *testing.T, k, twin kind) { expectTrainsAsOnCPU(t, device, dtype, k, twin) })
	}
}

// One is attached before the move, and one after it.
func TestParametrizationsOnADevice(t *testing.T) {
	device := expect.Accelerator(t)
	for name, of := range map[string]func(*grad.Parameter) grad.Parametrization{
		"LoRA":         func(p *grad.Parameter) grad.Parametrization { return nn.NewLoRA(p, 2) },
		"WeightNorm":   func(p *grad.Parameter) grad.Parametrization { return nn.NewWeightNorm(p) },
		"SpectralNorm": func(p *grad.Parameter) grad.Parametrization { return nn.NewSpectralNorm(p) },
		"WeightDrop":   func(*grad.Parameter) grad.Parametrization { return nn.NewWeightDrop(0.5) },
		"Variational": func(*grad.Parameter) grad.Parametrization {
			return nn.NewVariationalWeightDrop(0.5)
		},
		"Pruning": func(p *grad.Parameter) grad.Parametrization {
			return nn.NewPruning(p, p.Stored().GtScalar(0))
		},
	} {
		build := func(device tensor.Device, dtype tensor.DType) kind {
			tensor.Seed(1)
			first, second := nn.NewLinear(4, 6), nn.NewLinear(6, 3)
			model := nn.NewSequential(first, second)
			expect.NoError(t, module.Parametrize(model, "0.weight", of(first.Weight)))
			expect.NoError(t, module.To(model, dtype))
			expect.NoError(t, module.ToDevice(model, device))
			expect.NoError(t, module.Parametrize(model, "1.weight", of(second.Weight)))
			return kind{model, []any{tensor.Randn(5, 4)}}
		}
		t.Run(name, func(t *testing.T) {
			for _, dtype := range trainingDTypes {
				k, twin := build(device, dtype), build(tensor.CPU, dtype)
				expectTrainsAsOnCPU(t, device, dtype, k, twin)
				expect.NoError(t, module.Unparametrize(k.layer, "1.weight"))
				expect.NoError(t, module.Unparametrize(twin.layer, "1.weight"))
				expect.AsOnCPU(t, "the output without it", device,
					grad.Infer(k.forward, k.input()), grad.Infer(twin.forward, twin.input()), 16)
			}
		})
	}
}
