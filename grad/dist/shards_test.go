package dist

import (
	"cmp"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A layer has five rows, which no number of ranks in these tests divides, and a scalar.
type layer struct {
	module.Base
	Weight, Bias, Gain *grad.Parameter
	Calls              *tensor.Tensor    `nn:"buffer"`
	Offset             *tensor.Tensor    `nn:"buffer,transient,optional"`
	Noise              *tensor.Generator `nn:",optional"`
}

func (l *layer) Forward(x *tensor.Tensor) *tensor.Tensor {
	if l.Noise != nil {
		f := x.Factory()
		f.Generator = l.Noise
		x = x.Add(f.Randn(x.Shape()...))
	}
	l.Calls.AddScalarInPlace(1)
	return l.Weight.Linear(x, l.Bias.ValueFor(x)).Tanh().Mul(l.Gain.Value())
}

type chain struct {
	module.Base
	Layers []*layer
}

func newChain(seed, layers int, f tensor.Factory) *chain {
	f.Generator = tensor.NewGenerator(uint64(seed))
	c := &chain{}
	for range layers {
		c.Layers = append(c.Layers, &layer{
			Weight: grad.NewParameter(f.Randn(5, 5).MulScalar(0.4)), Bias: grad.NewParameter(f.Randn(5)),
			Gain: grad.NewParameter(f.Ones()), Calls: f.Zeros(),
		})
	}
	return module.Register(c)
}

func (c *chain) Forward(x *tensor.Tensor) *tensor.Tensor {
	for _, l := range c.Layers {
		x = l.Forward(x)
	}
	return x
}

// loss is the mean over rows from to to of x.
func (c *chain) loss(x *tensor.Tensor, from, to int) *tensor.Tensor {
	if from == to {
		return nil
	}
	x = x.Slice(0, from, to)
	return grad.Checkpoint(func(in ...*tensor.Tensor) *tensor.Tensor {
		return c.Layers[0].Forward(in[0])
	}, c.Forward(x)).Sub(x).Square().Mean()
}

func factoryOf(w *World, dtype tensor.DType) tensor.Factory {
	device, err := deviceOf(w)
	if err != nil {
		panic(err)
	}
	return tensor.Factory{DType: dtype, Device: device, Generator: tensor.NewGenerator(9)}
}

// savedAs saves got, loads it into a new model, and compares its parameters with those of want.
func savedAs(t *testing.T, got, want *chain, tolerance float64) error {
	path, loaded := filepath.Join(t.TempDir(), "whole.safetensors"), module.Clone(want)
	err := cmp.Or(state.Save(path, got), state.Load(path, loaded))
	for key, p := range module.Parameters(want) {
		q, _ := module.Lookup[*grad.Parameter](loaded, key)
		err = cmp.Or(err, near(key, q.Stored(), p.Stored(), tolerance))
	}
	return err
}

// stepBoth clips and steps a divided model and one that is alone, whose norms must agree.
func stepBoth(tolerance float64, divided, alone *optim.Optimizer) error {
	defer divided.ZeroGrad()
	defer alone.ZeroGrad()
	got, want := optim.ClipGradNorm(divided.Trains(), 0.5), optim.ClipGradNorm(alone.Trains(), 0.5)
	return cmp.Or(near("the norm", got.ToDevice(want.Device()), want, tolerance), divided.Step(), alone.Step())
}

// trainShards gives some ranks no rows in some parts of each batch.
func trainShards(t *testing.T, w *World, dtype tensor.DType, tolerance float64, batches ...int) error {
	f := factoryOf(w, dtype)
	sharded, alone := newChain(w.Rank(), 3, tensor.Factory{DType: dtype}), newChain(0, 3, tensor.Factory{DType: dtype})
	for _, c := range []*chain{sharded, alone} {
		c.Layers[2].Weight = c.Layers[1].Weight
		c.Layers[1].Bias.SetTrainable(false)
	}
	shards, err := w.Shard(sharded)
	if err = cmp.Or(err, module.ToDevice(sharded, f.Device), module.ToDevice(alone, f.Device)); err != nil {
		return err
	}
	first, second := optim.NewAdamW(sharded, 0.01), optim.NewAdamW(alone, 0.01)
	for step, rows := range batches {
		x, parts := f.Randn(rows, 5), 1+step%2
		for part := range parts {
			differentiate, share := shards.Accumulate, w.Rank()*parts+part
			if part == parts-1 {
				differentiate = shards.Backward
			}
			from, to := rows*share/(w.Size()*parts), rows*(share+1)/(w.Size()*parts)
			if err := differentiate(sharded.loss(x, from, to), to-from); err != nil {
				return err
			}
		}
		if err := grad.Backward(alone.loss(x, 0, rows)); err != nil {
			return err
		}
		if step == 2 {
			continue // gradients that are not dropped add up
		}
		if err := stepBoth(tolerance, first, second); err != nil {
			return fmt.Errorf("%v, step %d: %w", dtype, step, err)
		}
	}
	return shards.OnFirst(func() error { return savedAs(t, sharded, alone, tolerance) })
}

func TestShardsTrainAsOneProcess(t *testing.T) {
	onRanks(t, "", func(w *World) error { return trainShards(t, w, tensor.Float64, 1e-10, 12, 7, 1, 1, 2) })
	onRanks(t, "", func(w *World) error { return trainShards(t, w, tensor.Float32, 1e-4, 7, 7) })
	onRanks(t, "", func(w *World) error { return trainShards(t, w, tensor.BFloat16, 3e-2, 7) })
	onRanks(t, "", func(*World) error { return trainShards(t, &World{}, tensor.Float64, 1e-10, 5, 4) })
}

func TestShardsKeepFewParametersWhole(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		model := newChain(0, 8, tensor.Factory{})
		shards, err := w.Shard(model)
		if err != nil {
			return err
		}
		module.Freeze(model) // so that no scattering comes between the derivatives
		x, most := tensor.Ones(2, 5).RequireGrad(), 0
		grad.Hook(x, func(*tensor.Tensor) *tensor.Tensor { most = max(most, len(w.gathered)); return nil })
		loss := model.Forward(x).Sum()
		most = len(w.gathered)
		err = shards.Backward(loss, 2)
		if rows := model.Layers[0].Weight.Stored().Size(0); rows*w.Size() >= 5+w.Size() ||
			most != mostGathered || len(w.gathered) > 0 {
			return fmt.Errorf("a rank has %d rows, and had %d whole parameters, then %d", rows, most, len(w.gathered))
		}
		return err
	})
}

// The weight is larger than MPI's buffer, so it travels in several pieces.
func TestShardsOfALargeParameter(t *testing.T) {
	if launched == nil {
		t.Skip("needs a launcher")
	}
	onRanks(t, "", func(w *World) error {
		values := tensor.Factory{Generator: tensor.NewGenerator(1)}.Rand(1<<20 + 7)
		values = values.ToDevice(factoryOf(w, tensor.Float32).Device)
		model := &stack{Weights: []*grad.Parameter{grad.NewParameter(values.Clone())}}
		shards, err := w.Shard(model)
		if err != nil {
			return err
		}
		p := model.Weights[0]
		whole := p.Value()
		return cmp.Or(near("the whole", whole, values, 0), shards.Backward(whole.Mul(values).Sum(), 1),
			near("the gradient", p.Grad(), p.Stored(), 1e-6))
	})
}

func TestMistakesWithShards(t *testing.T) {
	x := tensor.Ones(2, 5)
	mistakes := map[string]func(*World, *chain, *Shards) error{
		`rank 0 reads "layers.0.bias" (float32 on cpu) while rank 1 reads "layers.1.bias"`: func(w *World, c *chain, s *Shards) error {
			return s.Backward(c.Layers[min(1, w.Rank())].Forward(x).Sum(), 2)
		},
		`while rank 1 is done with them`: func(w *World, c *chain, s *Shards) error {
			y := c.Forward(x)
			if w.Rank() == 0 {
				y = c.Forward(y)
			}
			return s.Backward(y.Sum(), 2)
		},
		`differentiates "layers.0.gain"`: func(w *World, c *chain, s *Shards) error {
			losses := []*tensor.Tensor{c.Layers[0].Gain.Value().Neg(), c.Layers[1].Gain.Value().Neg()}
			return s.Backward(losses[min(1, w.Rank())], 2)
		},
		"only the Backward of its Shards": func(_ *World, c *chain, _ *Shards) error {
			return grad.Backward(c.Forward(x).Sum())
		},
		"since this Value of it was read": func(_ *World, c *chain, s *Shards) error {
			loss := c.Forward(x).Sum()
			c.Layers[0].Gain.Stored().Detach().Zero()
			return s.Backward(loss, 2)
		},
		"the output is no scalar": func(w *World, c *chain, s *Shards) error {
			loss := c.Forward(x)
			if w.Rank() == 0 {
				loss = loss.Sum()
			}
			return s.Backward(loss, 2)
		},
		`the Stored tensor of "layers.1.weight"`: func(_ *World, c *chain, s *Shards) error {
			return s.Backward(c.Forward(x).Sum().Add(c.Layers[1].Weight.Stored().Square().Sum()), 2)
		},
		"Muon needs all of": func(_ *World, c *chain, s *Shards) error {
			return cmp.Or(s.Backward(c.Forward(x).Sum(), 2), optim.NewMuon(c, 1).Step())
		},
		"Adafactor needs all of": func(_ *World, c *chain, s *Shards) error {
			return cmp.Or(s.Backward(c.Forward(x).Sum(), 2), optim.NewAdafactor(c, 1).Step())
		},
		"from before it was sharded": func(w *World, _ *chain, _ *Shards) error {
			c := newChain(0, 1, tensor.Factory{})
			adam := optim.NewAdam(c, 1)
			before := cmp.Or(grad.Backward(c.Forward(x).Sum()), adam.Step())
			s, err := w.Shard(c)
			return cmp.Or(before, err, s.Backward(c.Forward(x).Sum(), 2), adam.Step())
		},
		"sharded or pipelined already": func(w *World, c *chain, _ *Shards) error {
			_, err := w.Shard(c)
			return err
		},
	}
	for phrase, mistake := range inOrder(mistakes) {
		onRanks(t, phrase, func(w *World) error {
			model := newChain(0, 3, tensor.Factory{})
			shards, err := w.Shard(model)
			if err != nil {
				return err
			}
			return mistake(w, model, shards)
		})
	}
}
