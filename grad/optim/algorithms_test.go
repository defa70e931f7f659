package optim_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

func withFilter() *pair {
	m := newPair()
	m.B = grad.NewParameter(tensor.Factory{Generator: tensor.NewGenerator(1)}.Randn(3, 2, 2))
	return m
}

func TestEveryAlgorithmResumesExactly(t *testing.T) {
	for i, build := range []func(module.Module, float64, ...optim.Option) *optim.Optimizer{
		optim.NewAdadelta, optim.NewAdamax, optim.NewNAdam, optim.NewRAdam, optim.NewRprop,
		optim.NewAdafactor, optim.NewMuon,
	} {
		m := withFilter()
		o := build(m, 0.01)
		train(t, o, 3, m.A, m.B)
		dict, err := o.StateDict()
		expect.NoError(t, err)
		clone := module.Clone(m)
		resumed := build(clone, 1)
		expect.NoError(t, resumed.LoadStateDict(dict))
		train(t, o, 4, m.A, m.B)
		train(t, resumed, 4, clone.A, clone.B)
		if !slices.Equal(values(m.B), values(clone.B)) || slices.Equal(values(m.B), values(withFilter().B)) {
			t.Errorf("algorithm %d: got %v, resumed %v", i, values(m.B), values(clone.B))
		}
	}
}

func TestMuonStepsVectorsAndChosenMatricesByAdamW(t *testing.T) {
	m, want := withFilter(), withFilter()
	train(t, optim.NewMuon(m, 0.1, optim.Group(optim.Under("b"), optim.ByAdamW())), 3, m.A, m.B)
	train(t, optim.NewAdamW(want, 0.1, optim.WeightDecay(0.1)), 3, want.A, want.B)
	wantClose(t, values(m.A), values(want.A)...)
	wantClose(t, values(m.B), values(want.B)...)
}

func TestMuonStepsAlikeInsideAutocast(t *testing.T) {
	stepped := func(dtype tensor.DType) []float64 {
		tensor.Seed(1)
		m := newPair()
		m.B = grad.NewParameter(tensor.Randn(3, 4))
		o := optim.NewMuon(m, 1)
		expect.NoError(t, grad.Backward(quartic(m)()))
		expect.NoError(t, grad.Autocast(dtype, func(...*tensor.Tensor) error { return o.Step() }))
		return values(m.B)
	}
	wantClose(t, stepped(tensor.BFloat16), stepped(tensor.Float32)...)
}

func TestOneCycleNeedsAMomentum(t *testing.T) {
	err := tensor.Try(func() { optim.NewOneCycle(optim.NewSGD(newPair(), 0.1), 1, 10) })
	expect.Error(t, err, "no momentum to cycle")
}

func quartic(m *pair) func() *tensor.Tensor {
	return func() *tensor.Tensor {
		return m.A.Value().Square().Square().Sum().Add(m.B.Value().SubScalar(1).Square().Sum())
	}
}

func TestLBFGSResumesExactly(t *testing.T) {
	m := withFilter()
	o := optim.NewLBFGS(m, 1, optim.Iterations(3), optim.StrongWolfe())
	first, err := o.Step(quartic(m))
	expect.NoError(t, err)
	dict, err := o.StateDict()
	expect.NoError(t, err)
	clone := module.Clone(m)
	resumed := optim.NewLBFGS(clone, 5, optim.Iterations(3), optim.StrongWolfe())
	expect.NoError(t, resumed.LoadStateDict(dict))
	second, err := o.Step(quartic(m))
	_, resumedErr := resumed.Step(quartic(clone))
	expect.NoError(t, errors.Join(err, resumedErr))
	if !slices.Equal(values(m.B), values(clone.B)) || second >= first {
		t.Errorf("the loss went from %v to %v; got %v, resumed %v", first, second, values(m.B), values(clone.B))
	}
}

func TestLBFGSChangesNothingOnAnError(t *testing.T) {
	m, calls := newPair(), 0
	_, err := optim.NewLBFGS(m, 1).Step(func() *tensor.Tensor {
		if calls++; calls == 3 {
			return quartic(m)().MulScalar(math.NaN())
		}
		return quartic(m)()
	})
	if !errors.Is(err, optim.ErrNotFinite) {
		t.Errorf("got %v", err)
	}
	wantClose(t, values(m.A), 1, -2)
}

func TestLineSearchBacksAwayFromNaN(t *testing.T) {
	m := newPair()
	m.A.SetTrainable(false)
	o := optim.NewLBFGS(m, 100, optim.StrongWolfe(), optim.Evaluations(200))
	_, err := o.Step(func() *tensor.Tensor { return m.B.Value().Sub(m.B.Value().Log()).Sum() })
	expect.NoError(t, err)
	expect.CloseSlices(t, "minimum", values(m.B), []float64{1, 1}, expect.Tolerance{Absolute: 0.01})
}
