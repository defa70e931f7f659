package dist

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data"
)

func stagesOf(c *chain) (stages []Stage) {
	for _, l := range c.Layers {
		stages = append(stages, l)
	}
	return stages
}

// squares ignores targets of 0, as a loss over tokens does padding. Without any others it is NaN.
func squares(output, targets *tensor.Tensor) (*tensor.Tensor, int) {
	counted := targets.Ne(targets.ZerosLike()).To(output.DType())
	return output.Sub(targets).Square().Mul(counted).Sum().Div(counted.Sum()), int(counted.Sum().Item())
}

// trainPipeline freezes some of the four layers, so that a rank may have nothing to step.
func trainPipeline(t *testing.T, w *World, dtype tensor.DType, tolerance float64, frozen int, batches ...int) error {
	f := factoryOf(w, dtype)
	piped, alone := newChain(w.Rank(), 4, tensor.Factory{DType: dtype}), newChain(0, 4, tensor.Factory{DType: dtype})
	for i := range frozen {
		module.Freeze(piped.Layers[i])
		module.Freeze(alone.Layers[i])
	}
	p, err := w.Pipeline(piped, stagesOf(piped)...)
	if err = cmp.Or(err, module.ToDevice(piped, f.Device), module.ToDevice(alone, f.Device)); err != nil {
		return err
	}
	first, second := optim.NewAdamW(piped, 0.01), optim.NewAdamW(alone, 0.01)
	const microBatches = 3
	calls := 0
	for step, rows := range batches {
		x, y := f.Randn(rows, 5), f.Randn(rows, 5).Clamp(0, 9)
		y.Slice(0, 0, rows/3).Zero() // all of the first micro-batch
		want, _ := squares(alone.Forward(x), y)
		if w.Rank() > 0 {
			x, y = nil, nil
		}
		evaluated, err1 := p.Evaluate(x, y, microBatches, squares)
		trained, err2 := p.Backward(x, y, microBatches, squares)
		err := cmp.Or(err1, err2, near("the loss", f.Full(evaluated), want, tolerance),
			near("the loss", f.Full(trained), want, tolerance), grad.Backward(want), stepBoth(tolerance, first, second))
		if calls += 2 * min(rows, microBatches); err != nil {
			return fmt.Errorf("%v, step %d: %w", dtype, step, err)
		}
	}
	if held := piped.Layers[0].Weight.Stored().Numel() > 0; held != (w.Rank() == 0) {
		return fmt.Errorf("it is %v that the rank stores the first layer", held)
	}
	return p.OnFirst(func() error {
		if got := piped.Layers[3].Calls.Item(); got != float64(calls) {
			return fmt.Errorf("the last stage's buffer is %v, want %d", got, calls)
		}
		return savedAs(t, piped, alone, tolerance)
	})
}

func TestPipelineTrainsAsOneProcess(t *testing.T) {
	onRanks(t, "", func(w *World) error { return trainPipeline(t, w, tensor.Float64, 1e-10, 0, 7, 2, 11) })
	onRanks(t, "", func(w *World) error { return trainPipeline(t, w, tensor.Float32, 1e-4, 2, 7) })
	onRanks(t, "", func(*World) error { return trainPipeline(t, &World{}, tensor.Float64, 1e-10, 0, 7, 2) })
}

// A stageFunc is a stage without state.
type stageFunc struct {
	module.Base
	fn func(*tensor.Tensor) *tensor.Tensor
}

func (s *stageFunc) Forward(x *tensor.Tensor) *tensor.Tensor { return s.fn(x) }

// Between the stages are float16 activations, whose gradients that type would round to zero.
func TestPipelineKeepsSmallGradientsUnderAutocast(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		x, piped, alone := tensor.Ones(1, 5), newChain(0, 1, tensor.Factory{}), newChain(0, 1, tensor.Factory{})
		product := func(c *chain) *tensor.Tensor { return c.Layers[0].Weight.Linear(x, nil) }
		first := &struct {
			stageFunc
			Model *chain
		}{stageFunc{fn: func(*tensor.Tensor) *tensor.Tensor { return product(piped) }}, piped} //strutvet:ignore it is in Model too
		negate := &stageFunc{fn: (*tensor.Tensor).Neg}
		p, err := w.Pipeline(piped, first, negate, negate)
		if err != nil {
			return err
		}
		tiny := func(y, _ *tensor.Tensor) (*tensor.Tensor, int) { return y.To(tensor.Float32).Sum().MulScalar(1e-10), 1 }
		err = grad.Autocast(tensor.Float16, func(...*tensor.Tensor) error {
			_, err := p.Backward(x, x, 1, tiny)
			want, _ := tiny(product(alone), nil)
			return cmp.Or(err, grad.Backward(want))
		})
		if err != nil || w.Rank() > 0 {
			return err
		}
		return near("the gradient", piped.Layers[0].Weight.Grad(), alone.Layers[0].Weight.Grad(), 1e-3)
	})
}

func TestMistakesWithPipelines(t *testing.T) {
	x := tensor.Ones(4, 5)
	train := func(w *World, c *chain, stages ...Stage) error {
		p, err := w.Pipeline(c, stages...)
		if err == nil {
			_, err = p.Backward(x, x, 2, squares)
		}
		return err
	}
	ending := func(fn func(*tensor.Tensor) *tensor.Tensor) func(*World, *chain) error {
		return func(w *World, c *chain) error { return train(w, c, append(stagesOf(c), &stageFunc{fn: fn})...) }
	}
	outsider := grad.NewParameter(tensor.Ones())
	mistakes := map[string]func(*World, *chain) error{
		"Reshape":                      ending(func(h *tensor.Tensor) *tensor.Tensor { return h.Reshape(7) }),
		"outside the pipeline's model": ending(func(h *tensor.Tensor) *tensor.Tensor { return h.Mul(outsider.Value()) }),
		"1 stages are too few":         func(w *World, c *chain) error { return train(w, c, c) },
		"is in no stage":               func(w *World, c *chain) error { return train(w, c, stagesOf(c)[1:]...) },
		"no gradient came back": func(w *World, c *chain) error {
			return train(w, c, slices.Insert(stagesOf(c), 4, Stage(&stageFunc{fn: (*tensor.Tensor).Detach}))...)
		},
		"a tie cannot cross ranks": func(w *World, c *chain) error {
			c.Layers[4].Weight = c.Layers[0].Weight
			return train(w, c, stagesOf(c)...)
		},
		"is in a stage of rank": func(w *World, c *chain) error {
			return cmp.Or(train(w, c, stagesOf(c)...), tensor.Try(func() { c.Forward(x) }))
		},
		"the targets need a gradient": func(w *World, c *chain) error {
			p, err := w.Pipeline(c, stagesOf(c)...)
			if err == nil {
				_, err = p.Backward(x, x.Mul(outsider.Value()), 2, squares)
			}
			return err
		},
		"the loader is sharded": func(w *World, c *chain) error {
			for range data.NewLoader(data.Tensors(x), 4, data.Shard(w.Rank(), w.Size())).Batches() {
				return train(w, c, stagesOf(c)...)
			}
			return nil
		},
	}
	for phrase, mistake := range inOrder(mistakes) {
		onRanks(t, phrase, func(w *World) error { return mistake(w, newChain(0, 5, tensor.Factory{})) })
	}
}
