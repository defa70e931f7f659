package doctor

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// model puts layers on the device, with values from s.
func (s *source) model(layers ...nnlayers.Layer) *nnlayers.Sequential {
	model := nnlayers.NewSequential(layers...)
	must(module.To(model, s.DType))
	must(module.ToDevice(model, s.Device))
	for _, p := range module.Parameters(model) {
		must(p.Set(s.uniform(-0.5, 0.5, p.Stored().Shape()...)))
	}
	return model
}

// A pass that records nothing does the layers after a product in its epilogue.
var serving = []trial{
	{"a convolution, its norm and ReLU", floats, func(s *source) tensors {
		model := s.model(nnlayers.NewConv2d(16, 32, 3), nnlayers.NewBatchNorm2d(32), nnlayers.NewReLU())
		module.Eval(model)
		return tensors{grad.Infer(model.Forward, s.normal(1, 16, 9, 9))}
	}},
	{"a linear layer and ReLU", floats, func(s *source) tensors {
		model := s.model(nnlayers.NewLinear(64, 96), nnlayers.NewReLU())
		return tensors{grad.Infer(model.Forward, s.normal(19, 64))}
	}},
}

// The rates are so large that a wrong step shows beside the weights.
var optimizers = []trial{
	{"SGD", floats, trained(func(m module.Module) *optim.Optimizer {
		return optim.NewSGD(m, 0.25)
	})},
	{"SGD with momentum", floats, trained(func(m module.Module) *optim.Optimizer {
		return optim.NewSGD(m, 0.25, optim.Momentum(0.9), optim.Nesterov(), optim.WeightDecay(0.1))
	})},
	{"AdamW", floats, trained(func(m module.Module) *optim.Optimizer {
		return optim.NewAdamW(m, 0.25, optim.WeightDecay(0.5))
	})},
}

// trained returns a trial of a few clipped steps, on tensors of very different lengths.
func trained(optimizerOf func(module.Module) *optim.Optimizer) func(s *source) tensors {
	return func(s *source) (weights tensors) {
		model := s.model(nnlayers.NewLinear(131, 129), nnlayers.NewLinear(7, 1))
		optimizer := optimizerOf(model)
		for range 2 {
			optimizer.ZeroGrad()
			for _, p := range module.Parameters(model) {
				gradient := s.uniform(0.5, 2, p.Stored().Shape()...)
				must(grad.Backward(p.Value(), grad.OutputGrads(gradient)))
			}
			_ = optim.ClipGradNorm(model, 100)
			must(optimizer.Step())
		}
		for _, p := range module.Parameters(model) {
			weights = append(weights, p.Stored().Detach().View(-1))
		}
		return tensors{tensor.Cat(0, weights...)}
	}
}
