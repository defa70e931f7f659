package dist

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/state/onnx"
	"github.com/strut/strut/tensor"
)

// A divided is a sharded or a pipelined chain.
type divided struct {
	*World
	model     *chain
	optimizer *optim.Optimizer
	backward  func(x *tensor.Tensor) error
	onFirst   func(func() error) error
}

func divide(w *World, pipelined bool, seed int) (*divided, error) {
	model := newChain(seed, 3, tensor.Factory{})
	for _, l := range model.Layers {
		l.Noise = tensor.NewGenerator(uint64(seed))
	}
	return divideChain(w, pipelined, model)
}

func divideChain(w *World, pipelined bool, model *chain) (*divided, error) {
	d := &divided{World: w, model: model, optimizer: optim.NewAdam(model, 0.01)}
	if pipelined {
		p, err := w.Pipeline(d.model, stagesOf(d.model)...)
		d.backward, d.onFirst = func(x *tensor.Tensor) error { _, err := p.Backward(x, x, 2, squares); return err }, p.OnFirst
		return d, err
	}
	s, err := w.Shard(d.model)
	d.backward, d.onFirst = func(x *tensor.Tensor) error { return s.Backward(d.model.Forward(x).Sum(), 1) }, s.OnFirst
	return d, err
}

func (d *divided) step() error {
	d.optimizer.ZeroGrad()
	return cmp.Or(d.backward(tensor.Ones(3, 5)), d.optimizer.Step())
}

func (d *divided) checkpoint() state.Checkpoint {
	return state.Checkpoint{Model: d.model, Parts: map[string]state.Part{"optimizer": d.optimizer}}
}

// onBothWays runs fn on each rank for each kind of divided model, with a path for a file.
func onBothWays(t *testing.T, phrase string, fn func(w *World, path string, pipelined bool) error) {
	t.Helper()
	for _, pipelined := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "run.safetensors")
		onRanks(t, phrase, func(w *World) error { return fn(w, path, pipelined) })
	}
}

// onDivided is onBothWays with a model that is divided already.
func onDivided(t *testing.T, phrase string, fn func(d *divided, path string, pipelined bool) error) {
	t.Helper()
	onBothWays(t, phrase, func(w *World, path string, pipelined bool) error {
		d, err := divide(w, pipelined, 1)
		if err != nil {
			return err
		}
		return fn(d, path, pipelined)
	})
}

func TestDividedModelsResumeExactly(t *testing.T) {
	onDivided(t, "", func(d *divided, path string, pipelined bool) error {
		resumed, err := divide(d.World, pipelined, 2)
		if err != nil {
			return err
		}
		err = cmp.Or(d.step(), d.checkpoint().Save(path), d.onFirst(func() error { return nil }), d.step(), d.step(),
			resumed.checkpoint().Restore(path), resumed.step(), resumed.step())
		for key, p := range module.Parameters(d.model) {
			q, _ := module.Lookup[*grad.Parameter](resumed.model, key)
			err = cmp.Or(err, near(key, q.Stored(), p.Stored(), 0))
		}
		return err
	})
}

func TestDividedModelsSkipAStepTogether(t *testing.T) {
	onDivided(t, "", func(d *divided, _ string, _ bool) error {
		if err := d.backward(tensor.Ones(3, 5)); err != nil {
			return err
		}
		if d.Rank() == d.Size()-1 {
			d.model.Layers[2].Weight.Grad().Fill(math.Inf(1))
		}
		before := d.model.Layers[0].Weight.Stored().Detach().Clone()
		if err := d.optimizer.Step(); !errors.Is(err, optim.ErrNotFinite) {
			return fmt.Errorf("the step gave [%w]", err)
		}
		return cmp.Or(near("a weight", d.model.Layers[0].Weight.Stored(), before, 0), d.step())
	})
}

func TestAPortionIsNeverTakenForTheModel(t *testing.T) {
	onDivided(t, "", func(d *divided, path string, _ bool) error {
		whole, weight := newChain(0, 3, tensor.Factory{}), d.model.Layers[0].Weight
		_, snapshot := state.Snapshot(d.model)
		_, lbfgs := optim.NewLBFGS(d.model, 1).Step(func() *tensor.Tensor { return nil })
		saveAgain := func() error { // as if the job ended before rank 0 had saved
			old, _ := os.ReadFile(path)
			return cmp.Or(d.checkpoint().Save(path), d.OnFirst(func() error { return os.WriteFile(path, old, 0o600) }))
		}
		return cmp.Or(
			expect(state.Save(path, d.model), "save it in the OnFirst"),
			expect(snapshot, "save it in the OnFirst"),
			expect(lbfgs, "LBFGS needs the whole model"),
			expect(tensor.Try(func() { optim.NewEMA(d.model, 0.9) }), "clone that in the OnFirst"),
			expect(weight.Set(weight.Stored().Detach()), "set its values before"),
			expect(d.onFirst(func() error { return weight.Set(tensor.Zeros(5, 5)) }), "the change is lost"),
			d.onFirst(func() error { return state.Save(path, d.model) }),
			expect(d.OnFirst(func() error { return state.Load(path, d.model) }), "load it before"),
			d.checkpoint().Save(path),
			expect(d.OnFirst(func() error { return state.Load(path, whole) }), "only the portion"),
			expect(d.OnFirst(func() error { return state.Checkpoint{Model: whole}.Restore(path) }), "only the portion"),
			saveAgain(),
			expect(d.checkpoint().Restore(path), "from different saves"))
	})
	onDivided(t, "out of step", func(d *divided, path string, _ bool) error {
		return d.OnFirst(func() error { return d.checkpoint().Save(path) })
	})
}

func TestTunedTensorsOfADividedModel(t *testing.T) {
	base := filepath.Join(t.TempDir(), "base.safetensors")
	if err := state.Save(base, newChain(7, 3, tensor.Factory{})); err != nil {
		t.Fatal(err)
	}
	onBothWays(t, "", func(w *World, _ string, pipelined bool) (err error) {
		model := newChain(w.Rank(), 3, tensor.Factory{})
		if w.Rank() == 0 {
			err = state.Load(base, model)
		}
		module.Freeze(model)
		model.Layers[2].Bias.SetTrainable(true)
		d, failure := divideChain(w, pipelined, model)
		if err = cmp.Or(err, failure, d.step()); err != nil {
			return err
		}
		module.Freeze(model)
		return d.onFirst(func() error {
			tuned, err := state.Snapshot(model, state.OnlyTuned(model))
			want := []string{"layers.0.calls", "layers.1.calls", "layers.2.bias", "layers.2.calls"}
			if got := slices.Sorted(maps.Keys(tuned)); err == nil && !slices.Equal(got, want) {
				err = fmt.Errorf("the tuned tensors are %q, want %q", got, want)
			}
			return err
		})
	})
}

func TestGroupsSeeWholeShapes(t *testing.T) {
	onDivided(t, "", func(d *divided, _ string, _ bool) error {
		var shapes [][]int
		optim.NewSGD(d.model.Layers[1], 1, optim.Group(func(_ string, p *grad.Parameter) bool {
			shapes = append(shapes, p.Stored().Shape())
			return true
		}))
		if got := fmt.Sprint(shapes); got != "[[5 5] [5] []]" {
			return fmt.Errorf("the selector saw %s", got)
		}
		return d.step()
	})
}

func TestDividedModelsRefuseRatesThatDiffer(t *testing.T) {
	onDivided(t, "optimizers differ", func(d *divided, _ string, _ bool) error {
		return cmp.Or(d.step(), d.onFirst(func() error { d.optimizer.SetRate(1); return nil }), d.step())
	})
}

func TestOptimizersStateIsNotWholeInOnFirst(t *testing.T) {
	onDivided(t, "outside OnFirst", func(d *divided, path string, _ bool) error {
		return cmp.Or(d.step(), d.onFirst(func() error { return d.checkpoint().Save(path) }))
	})
}

func TestARunOfOneProcessGoesOnInAPipeline(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.safetensors")
	onRanks(t, "", func(w *World) error {
		model := newChain(0, 3, tensor.Factory{})
		adam := optim.NewAdam(model, 0.01)
		before := cmp.Or(grad.Backward(model.Forward(tensor.Ones(1, 5)).Sum()), adam.Step())
		d, err := divideChain(w, true, model)
		d.optimizer = adam
		return cmp.Or(before, err, d.checkpoint().Save(path), d.checkpoint().Restore(path), d.step())
	})
}

func TestASaveThatFailsOnOneRankReplacesNoFile(t *testing.T) {
	onDivided(t, "", func(d *divided, path string, _ bool) error {
		elsewhere := path
		if d.Rank() == 1 {
			elsewhere = filepath.Join(path+".absent", "run")
		}
		return cmp.Or(d.checkpoint().Save(path), expect(d.checkpoint().Save(elsewhere), "create a file"),
			d.checkpoint().Restore(path))
	})
}

// Eleven rows and twelve give shards of one shape.
func TestShardsOfAnotherShapeAreNotRestored(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.safetensors")
	onRanks(t, "saved with the shape [11], and the model has [12]", func(w *World) error {
		var runs []state.Checkpoint
		for _, rows := range []int{11, 12} {
			model := &stack{Weights: []*grad.Parameter{grad.NewParameter(tensor.Ones(rows))}}
			if _, err := w.Shard(model); err != nil {
				return err
			}
			runs = append(runs, state.Checkpoint{Model: model})
		}
		return cmp.Or(runs[0].Save(path), runs[1].Restore(path))
	})
}

func TestWhatNeedsTheWholeModelIsRefused(t *testing.T) {
	const phrase = "is of a model that is divided among ranks"
	onBothWays(t, "", func(w *World, path string, pipelined bool) error {
		model, mask := newChain(0, 3, tensor.Factory{}), &nnlayers.Pruning{Mask: tensor.Ones(5)}
		before := nnlayers.Prune(model, 0.2, []string{"weight"})
		_, err := divideChain(w, pipelined, model)
		_, quantize := module.Quantize(model, tensor.Int8Rows)
		export := onnx.Export(t.Context(), path, model, onnx.Function{})
		return cmp.Or(before, err, expect(quantize, phrase), expect(export, phrase),
			expect(module.Merge(model, ""), phrase),
			expect(module.Parametrize(model, "layers.0.bias", mask), phrase))
	})
}

// farAway is the CPU under another name.
type farAway struct{ kernels.Backend }

func (*farAway) String() string { return "far:0" }

func TestOnFirstBringsBuffersToTheCPU(t *testing.T) {
	device := inner.Public(core.New(&farAway{kernels.CPU}, prim.Float32, prim.RowMajor(1), nil)).Device()
	onDivided(t, "", func(d *divided, _ string, _ bool) error {
		l := d.model.Layers[0]
		l.Offset = tensor.Zeros(5)
		err := cmp.Or(module.ToDevice(d.model, device), d.onFirst(func() error {
			if l.Calls.Device() != tensor.CPU || l.Offset.Device() != tensor.CPU {
				return fmt.Errorf("the buffers are on %v and %v", l.Calls.Device(), l.Offset.Device())
			}
			return nil
		}))
		if err == nil && (l.Calls.Device() != device || l.Offset.Device() != device) {
			err = errors.New("the buffers have not gone back")
		}
		return err
	})
}

func TestAnEmptyShareAfterASum(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		_, err := w.Sum(tensor.Ones(1))
		return cmp.Or(err, trainShards(t, w, tensor.Float64, 1e-10, 1))
	})
}
