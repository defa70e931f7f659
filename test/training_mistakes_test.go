package test

import (
	"errors"
	"math"
	"path/filepath"
	"sync"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// The mistakes here provoke the messages of docs/troubleshooting.md on modes, numbers and steps.

func modeMistakes() []func() error {
	layer, x := smallLinear(), tensor.Ones(2)
	return []func() error{
		func() (err error) {
			grad.Without(func(in ...*tensor.Tensor) {
				var learner sync.WaitGroup
				learner.Go(func() { err = grad.Backward(layer.Forward(in[0]).Sum()) })
				learner.Wait()
			}, x)
			return err
		},
		panicking(func() []*tensor.Tensor {
			return grad.Function{
				Forward:  func(*grad.Context, []*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{layer.Forward(x)} },
				Backward: func(_ *grad.Context, g []*tensor.Tensor) []*tensor.Tensor { return g },
			}.Apply(x)
		}),
		func() error {
			h := x
			h = grad.Checkpoint(func(...*tensor.Tensor) *tensor.Tensor { return layer.Forward(h).Narrow(0, 0, 2).Exp() })
			return grad.Backward(h.Sum())
		},
		panicking(func() *tensor.Tensor { return nnlayers.NewBatchNorm1d(3).RunningMean.AddInPlace(layer.Forward(x)) }),
	}
}

func numberMistakes() []func() error {
	return []func() error{
		panicking(func() *tensor.Tensor { return tensor.FromSlice([]uint8{0}).SubScalarInPlace(128) }),
		func() error {
			return module.To(nnlayers.NewLinear(1, 1, nnlayers.WeightInit(nnlayers.Constant(1e5))), tensor.Float16)
		},
	}
}

func stepMistakes(folder string) []func() error {
	x := tensor.Ones(2)
	// stepping calls before and then Step, until that fails.
	stepping := func(before func(*nnlayers.Linear) error) func() error {
		return func() (err error) {
			layer := smallLinear()
			optimizer := optim.NewSGD(layer, 1e-3)
			for step := 0; step < 200 && err == nil; step++ {
				err = errors.Join(before(layer), optimizer.Step())
			}
			return err
		}
	}
	withLoss := func(loss func(*nnlayers.Linear) *tensor.Tensor) func() error {
		return stepping(func(l *nnlayers.Linear) error { module.ZeroGrad(l); return grad.Backward(loss(l).Sum()) })
	}
	return []func() error{
		stepping(func(*nnlayers.Linear) error { return nil }),
		stepping(func(l *nnlayers.Linear) error { return grad.Backward(l.Forward(x).Sum()) }),
		withLoss(func(l *nnlayers.Linear) *tensor.Tensor { return l.Forward(x).MulScalar(math.Inf(1)) }),
		withLoss(func(l *nnlayers.Linear) *tensor.Tensor { return l.Forward(x).Detach().Add(l.Bias.Value()) }),
		func() error {
			norm := nnlayers.NewBatchNorm1d(2)
			norm.RunningMean = norm.Bias.Value().Neg()
			return errors.Join(grad.Backward(norm.Bias.Value().Sum()), optim.NewSGD(norm, 1).Step())
		},
		func() error {
			generator, critic := nnlayers.NewLinear(2, 2), smallLinear()
			return errors.Join(grad.Backward(critic.Forward(generator.Forward(x)).Sum()), optim.NewSGD(generator, 1).Step(),
				grad.Backward(critic.Forward(x).Sum()), optim.NewSGD(critic, 1).Step())
		},
		func() error {
			layer, path := smallLinear(), filepath.Join(folder, "run.safetensors")
			run := func(o *optim.Optimizer) state.Checkpoint {
				return state.Checkpoint{Model: layer, Parts: map[string]state.Part{"optimizer": o}}
			}
			return errors.Join(run(optim.NewAdamW(layer, 1)).Save(path), run(optim.NewAdam(layer, 1)).Restore(path))
		},
	}
}
