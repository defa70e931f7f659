//go:build cuda

package cuda_test

import (
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// The reference cases have the other optimizers.
func TestLBFGSAndAveraging(t *testing.T) {
	averageOn := func(device tensor.Device) *tensor.Tensor {
		m := newTree(1)
		expect.NoError(t, module.ToDevice(m, device))
		search, average := optim.NewLBFGS(m, 1, optim.StrongWolfe(), optim.Evaluations(4)), optim.NewEMA(m, 0.5)
		for range 2 {
			expect.Must(search.Step(m.loss))
			expect.NoError(t, average.Update())
		}
		return average.Model().tied.Value()
	}
	expect.AsOnCPU(t, "the average", openGPU(t), averageOn(openGPU(t)), averageOn(tensor.CPU), 100)
}

// A medley has parameters that differ in all that decides which of them are updated together.
type medley struct {
	module.Base
	Plain, Slow, Rising []*grad.Parameter
	tied                *grad.Parameter
}

func newMedley() *medley {
	tensor.Seed(3)
	group := func() (parameters []*grad.Parameter) {
		for _, values := range []*tensor.Tensor{
			tensor.Randn(5), tensor.Randn(), tensor.Randn(0, 3), tensor.Randn(4099),
			channelsLast(tensor.Randn(2, 3, 2, 2)), tensor.Randn(3, 3).To(tensor.Float64),
			tensor.Randn(7).To(tensor.BFloat16), tensor.Randn(2, 3).To(tensor.Float16),
		} {
			parameters = append(parameters, grad.NewParameter(values))
		}
		return parameters
	}
	m := &medley{Plain: group(), Slow: group(), Rising: group()}
	m.tied = m.Plain[0]
	return module.Register(m)
}

// backward gives gradients that are exact on every device, to other parameters in each step.
func (m *medley) backward(t *testing.T, step int) {
	f := tensor.Factory{Generator: tensor.NewGenerator(uint64(step))}
	for i, p := range slices.Concat(m.Plain, m.Slow, m.Rising) {
		if (i+step)%5 > 0 {
			value := p.Value()
			g := f.Randn(value.Shape()...).To(value.DType()).ToDevice(value.Device())
			expect.NoError(t, grad.Backward(value, grad.OutputGrads(g)))
		}
	}
}

func TestUnlikeParametersStepAsOnTheCPU(t *testing.T) {
	type constructor = func(module.Module, float64, ...optim.Option) *optim.Optimizer
	with := func(build constructor, own ...optim.Option) constructor {
		return func(m module.Module, rate float64, opts ...optim.Option) *optim.Optimizer {
			return build(m, rate, append(opts, own...)...)
		}
	}
	decay := optim.WeightDecay(0.1)
	for name, build := range map[string]constructor{
		"SGD":      with(optim.NewSGD, optim.Momentum(0.9), optim.Dampening(0.2), decay),
		"AdamW":    optim.NewAdamW,
		"AMSGrad":  with(optim.NewAdam, optim.AMSGrad(), decay),
		"Adamax":   optim.NewAdamax,
		"NAdam":    optim.NewNAdam,
		"RAdam":    optim.NewRAdam,
		"Adagrad":  with(optim.NewAdagrad, optim.RateDecay(0.5)),
		"Adadelta": optim.NewAdadelta,
		"RMSprop":  with(optim.NewRMSprop, optim.Centered(), optim.Momentum(0.5)),
		"Rprop":    optim.NewRprop,
		"ASGD": func(m module.Module, rate float64, opts ...optim.Option) *optim.Optimizer {
			return optim.NewASGD(m, rate, append(opts, optim.T0(1))...).Optimizer
		},
	} {
		// Halfway, a new optimizer takes over the state.
		train := func(device tensor.Device) map[string]*tensor.Tensor {
			m := newMedley()
			expect.NoError(t, module.ToDevice(m, device))
			var saved map[string]*tensor.Tensor
			for half := range 2 {
				o := build(m, 0.1, optim.Group(optim.Under("slow"), optim.Rate(0.01)),
					optim.Group(optim.Under("rising"), optim.Maximize()))
				if half > 0 {
					expect.NoError(t, o.LoadStateDict(saved))
				}
				for step := range 2 {
					o.ZeroGrad()
					m.backward(t, 2*half+step)
					optim.ClipGradValue(m, 1.5)
					expect.NoError(t, o.Step())
					o.SetRate(o.Rate() / 2)
				}
				saved = expect.Must(o.StateDict())
			}
			for key, p := range module.Parameters(m) {
				if saved[key] = p.Stored(); saved[key+".master"] != nil {
					wantNear(t, name+": "+key, p.Stored(), saved[key+".master"].To(p.Stored().DType()), 0)
					delete(saved, key)
				}
			}
			return saved
		}
		got := train(openGPU(t))
		for key, want := range train(tensor.CPU) {
			wantNear(t, name+": "+key, got[key], want, 1e-5)
		}
	}
}
