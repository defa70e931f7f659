//go:build cuda

package cuda_test

import (
	"fmt"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// A medley has parameters of many sizes, layouts and dtypes.
type medley struct {
	module.Base
	Fast, Slow, Rising []*grad.Parameter
}

func newMedley(device tensor.Device, copies int, dtypes ...tensor.DType) *medley {
	f, m := tensor.Factory{Generator: tensor.NewGenerator(3)}, &medley{}
	for _, group := range []*[]*grad.Parameter{&m.Fast, &m.Slow, &m.Rising} {
		for range copies {
			for _, dtype := range dtypes {
				fresh := func(shape ...int) *tensor.Tensor { return f.Randn(shape...).ToDevice(device).To(dtype) }
				*group = append(*group, grad.NewParameter(fresh(3)), grad.NewParameter(fresh(0)),
					grad.NewParameter(fresh(9, 5).T().Neg()))
			}
		}
	}
	m.Fast = append(m.Fast, grad.NewParameter(f.Randn(4100).ToDevice(device)))
	return module.Register(m)
}

// backward gives gradients that all dtypes hold exactly. One parameter misses the first step.
func (m *medley) backward(t *testing.T, step int) {
	f := tensor.Factory{DType: tensor.Int64, Generator: tensor.NewGenerator(uint64(step))}
	var terms []*tensor.Tensor
	for _, p := range module.Parameters(m) {
		if v := p.Value(); step > 0 || p != m.Slow[0] {
			slope := f.RandInt(16, v.Shape()...).To(v.DType()).SubScalar(7.5).ToDevice(v.Device())
			terms = append(terms, v.Mul(slope).Sum().To(tensor.Float32))
		}
	}
	module.ZeroGrad(m)
	expect.NoError(t, grad.Backward(tensor.Stack(0, terms...).Sum()))
}

type optimizerMaker = func(module.Module, float64, ...optim.Option) *optim.Optimizer

func with(maker optimizerMaker, extra ...optim.Option) optimizerMaker {
	return func(m module.Module, rate float64, options ...optim.Option) *optim.Optimizer {
		return maker(m, rate, append(options, extra...)...)
	}
}

var elementwiseOptimizers = map[string]optimizerMaker{
	"SGD":      with(optim.NewSGD, optim.WeightDecay(0.1)),
	"momentum": with(optim.NewSGD, optim.Momentum(0.9), optim.Dampening(0.3)),
	"Adam":     with(optim.NewAdam, optim.WeightDecay(0.1)),
	"AdamW":    optim.NewAdamW,
	"AMSGrad":  with(optim.NewAdamW, optim.AMSGrad()),
	"RMSprop":  with(optim.NewRMSprop, optim.Centered(), optim.Momentum(0.5)),
	"Adamax":   optim.NewAdamax, "NAdam": optim.NewNAdam, "RAdam": optim.NewRAdam,
	"Adagrad": optim.NewAdagrad, "Adadelta": optim.NewAdadelta, "Rprop": optim.NewRprop,
	"ASGD": func(m module.Module, rate float64, options ...optim.Option) *optim.Optimizer {
		return optim.NewASGD(m, rate, append(options, optim.T0(0))...).Optimizer
	},
}

func (m *medley) optimizer(maker optimizerMaker) *optim.Optimizer {
	return maker(m, 0.1, optim.Group(optim.Under("slow"), optim.Rate(0.02)),
		optim.Group(optim.Under("rising"), optim.Maximize()))
}

func TestOptimizersStepMixedParametersAsOnTheCPU(t *testing.T) {
	for name, maker := range elementwiseOptimizers {
		trained := func(device tensor.Device) map[string]*tensor.Tensor {
			m := newMedley(device, 1, tensor.Float32, tensor.Float64, tensor.BFloat16)
			optimizer := m.optimizer(maker)
			for step := range 3 {
				m.backward(t, step)
				expect.NoError(t, optimizer.Step())
			}
			all, err := optimizer.StateDict()
			expect.NoError(t, err)
			for key, p := range module.Parameters(m) {
				all[key] = p.Stored().Detach()
			}
			return all
		}
		got := trained(openGPU(t))
		for key, want := range trained(tensor.CPU) {
			wantNear(t, name+": "+key, got[key], want, tolerances[want.DType()])
		}
	}
}

func TestClippingIsAsOnTheCPU(t *testing.T) {
	clipped := func(device tensor.Device) []*tensor.Tensor {
		m := newMedley(device, 1, tensor.Float32, tensor.Float64, tensor.BFloat16)
		m.backward(t, 1)
		optim.ClipGradValue(m, 5)
		all := []*tensor.Tensor{optim.ClipGradNorm(m, 100)}
		for _, p := range module.Parameters(m) {
			all = append(all, p.Grad())
		}
		return all
	}
	got := clipped(openGPU(t))
	for i, want := range clipped(tensor.CPU) {
		wantNear(t, fmt.Sprint("tensor ", i), got[i], want, tolerances[want.DType()])
	}
}

func TestStepNamesTheGradientThatIsNotFinite(t *testing.T) {
	m := newMedley(openGPU(t), 1, tensor.Float32)
	m.backward(t, 1)
	m.Slow[2].Grad().Select(0, 4).DivScalarInPlace(0)
	expect.Error(t, optim.NewAdam(m, 0.1).Step(), `"slow.2" is not finite`)
}

func TestStepLaunchesNoMoreForMoreParameters(t *testing.T) {
	launches := standInCounter(t, "cudasim_launches")
	for name, maker := range elementwiseOptimizers {
		count := func(copies int) uint64 {
			m := newMedley(openGPU(t), copies, tensor.Float32, tensor.BFloat16)
			optimizer := m.optimizer(maker)
			m.backward(t, 1)
			expect.NoError(t, optimizer.Step())
			m.backward(t, 2)
			before := launches()
			optim.ClipGradNorm(m, 1)
			expect.NoError(t, optimizer.Step())
			return launches() - before
		}
		few, many := count(1), count(2)
		if t.Logf("%s: %d launches", name, few); few != many {
			t.Errorf("%s takes %d launches, and %d for twice the parameters", name, few, many)
		}
	}
}
