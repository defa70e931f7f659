package module_test

import (
	"errors"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// shift stands for LoRA: it adds a parameter of its own.
type shift struct {
	module.Base
	Delta *grad.Parameter
	Steps *tensor.Tensor `nn:"buffer"`
}

func newShift(by float32) *shift {
	return module.Register(&shift{Delta: parameter(by, by), Steps: vector(0)})
}

func (s *shift) Apply(w *tensor.Tensor) *tensor.Tensor { return w.Add(s.Delta.Value()) }

type drop struct {
	module.Base
	stream *tensor.Generator
}

func newDrop() *drop { return module.Register(&drop{stream: tensor.NewGenerator(1)}) }

func (d *drop) Apply(w *tensor.Tensor) *tensor.Tensor {
	if !d.Training() {
		return w
	}
	return w.Dropout(0.5, d.stream)
}

type applyFunc func(*tensor.Tensor) *tensor.Tensor

func (f applyFunc) Apply(w *tensor.Tensor) *tensor.Tensor { return f(w) }

func TestParametrizationsArePartOfTheTree(t *testing.T) {
	a, b := newScale(), newScale()
	b.W = a.W
	m := hold([]*scale{a, b})
	module.Eval(m)
	d := newDrop()
	for _, x := range []grad.Parametrization{d, newShift(1), applyFunc((*tensor.Tensor).Neg), newShift(10)} {
		expect.NoError(t, module.Parametrize(m, "v.1.w", x))
	}
	wantKeys(t, module.Parameters(m), "v.0.w v.0.w.delta v.0.w.3.delta")
	wantKeys(t, module.Buffers(m), "v.0.w.steps v.0.w.3.steps")
	wantKeys(t, module.Streams(m), "v.0.w.stream")
	wantKeys(t, module.Children(a), "")
	expect.Values(t, b.Forward(vector(1, 1)), 7, 6) // d took on eval mode

	c := module.Clone(m)
	expect.NoError(t, module.To(c, tensor.Float64))
	expect.NoError(t, module.Set(c, "v.1.w.3.delta", grad.NewParameter(vector(20, 20).To(tensor.Float64))))
	expect.Values(t, c.V[0].W.Value(), 17, 16)
	expect.Values(t, a.W.Value(), 7, 6)
	for key, p := range module.Parameters(c) {
		if p.Stored().DType() != tensor.Float64 {
			t.Errorf("%s did not move", key)
		}
	}
	if module.Train(c); d.Training() || !c.V[0].W.Parametrizations()[0].(*drop).Training() {
		t.Error("each copy must have its own mode")
	}
}

func TestWeightDropTrainsTheStoredMatrix(t *testing.T) {
	m := &scale{W: grad.NewParameter(tensor.Ones(64))}
	expect.NoError(t, module.Parametrize(m, "w", newDrop()))
	for _, setMode := range []func(module.Module){module.Train, module.Eval, module.Train} {
		setMode(m)
		if err := tensor.Try(func() { grad.NewParameter(m.W.Value()) }); !errors.Is(err, grad.ErrCutsGradient) {
			t.Errorf("wrapping the dropped matrix gave %v", err)
		}
		module.ZeroGrad(m)
		first := m.Forward(tensor.Ones(64))
		expect.NoError(t, grad.Backward(first.Sum()))
		expect.Values(t, m.W.Grad(), tensor.ToSlice[float64](first.Detach())...)
		if differ := first.Ne(m.Forward(tensor.Ones(64))).Any().Item() == 1; differ != m.Training() {
			t.Errorf("masks differ: %v; training: %v", differ, m.Training())
		}
	}
}

func TestMergeAndUnparametrize(t *testing.T) {
	s := newScale()
	m, p := hold(s), s.W
	first, second, d := newShift(1), newShift(10), newDrop()
	for _, x := range []grad.Parametrization{first, second, d, newShift(100)} {
		expect.NoError(t, module.Parametrize(m, "v.w", x))
	}
	expect.Error(t, module.Merge(m, "v.w", second), "an earlier parametrization stays")
	expect.Error(t, module.Merge(m, "v.w", first, newDrop()), "not attached")
	expect.Values(t, p.Stored(), 2, 3)

	expect.NoError(t, module.Merge(m, "v.w", first))
	expect.Values(t, p.Stored(), 3, 4)
	expect.NoError(t, module.Unparametrize(m, "v.w", second))
	expect.NoError(t, module.Merge(m, ""))
	expect.Values(t, p.Value(), 103, 104) // in training mode, yet with no mask
	wantKeys(t, module.Parameters(m), "v.w")
	if s.W != p || !p.Trainable() || !d.Training() {
		t.Error("Merge changed more than values")
	}
	expect.Error(t, module.Unparametrize(m, "v"), "nothing at or under")
}

func TestFailedMergeChangesNothing(t *testing.T) {
	m := hold([]*scale{newScale(), newScale()})
	expect.NoError(t, module.Parametrize(m, "v.0.w", newShift(1)))
	expect.NoError(t, module.Parametrize(m, "v.1.w", applyFunc(func(w *tensor.Tensor) *tensor.Tensor { return w.Sum() })))
	expect.Error(t, module.Merge(m, "v"), `"v.1.w"`, "shape")
	expect.Values(t, m.V[0].W.Stored(), 2, 3)
	expect.Values(t, m.V[0].W.Value(), 3, 4)
}

func TestParametrizeRefusals(t *testing.T) {
	m := hold(newScale())
	expect.Error(t, module.Parametrize(m, "v", newDrop()), "not a parameter")
	expect.Error(t, module.Parametrize(m, "v.weight", newDrop()), `"v" has w`)
	expect.Error(t, module.Parametrize(m, "v.w", nil), "nil")
	expect.Error(t, module.Parametrize(m, "v.w", (*drop)(nil)), "is nil")
	expect.Error(t, module.Parametrize(m, "v.w", &shift{}), "v.w.delta")
	if len(m.V.W.Parametrizations()) != 0 {
		t.Error("a refused parametrization stayed")
	}
}
