package optim_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

type pair struct {
	module.Base
	A, B  *grad.Parameter
	Extra *grad.Parameter `nn:"param,optional"`
}

type swapped struct {
	module.Base
	B, A *grad.Parameter
}

func newPair() *pair {
	return module.Register(&pair{
		A: grad.NewParameter(tensor.FromSlice([]float32{1, -2})),
		B: grad.NewParameter(tensor.FromSlice([]float32{30, 4})),
	})
}

func train(t *testing.T, o *optim.Optimizer, steps int, parameters ...*grad.Parameter) {
	t.Helper()
	for range steps {
		o.ZeroGrad()
		for _, p := range parameters {
			expect.NoError(t, grad.Backward(p.Value().Square().Sum()))
		}
		expect.NoError(t, o.Step())
	}
}

func values(p *grad.Parameter) []float64 { return tensor.ToSlice[float64](p.Stored()) }

func wantClose(t *testing.T, got []float64, want ...float64) {
	t.Helper()
	expect.CloseSlices(t, "values", got, want, expect.Tolerance{Absolute: 1e-5, Relative: 1e-5})
}

func Example() {
	model := newPair()
	optimizer := optim.NewSGD(model, 0.25, optim.Group(optim.Under("b"), optim.Rate(0.5)))
	loss := model.A.Value().Square().Sum().Add(model.B.Value().Square().Sum())
	if err := errors.Join(grad.Backward(loss), optimizer.Step()); err != nil {
		fmt.Println(err)
	}
	fmt.Println(model.A.Value().Detach(), model.B.Value().Detach())
	// Output: tensor([ 0.5000, -1.0000]) tensor([0, 0])
}

func TestStepNoticesAChangedModel(t *testing.T) {
	for phrase, change := range map[string]func(*pair){
		`"a" was replaced`:  func(m *pair) { m.A = grad.NewParameter(tensor.Ones(2)) },
		`"extra" was added`: func(m *pair) { m.Extra = grad.NewParameter(tensor.Ones(2)) },
	} {
		m := newPair()
		o := optim.NewSGD(m, 0.1)
		expect.NoError(t, grad.Backward(m.B.Value().Sum()))
		change(m)
		err := o.Step()
		if expect.Error(t, err, phrase); !errors.Is(err, optim.ErrModelChanged) {
			t.Errorf("%v is not ErrModelChanged", err)
		}
		wantClose(t, values(m.B), 30, 4)
	}
}

func TestMisusedOptionsAreRefused(t *testing.T) {
	tied := newPair()
	tied.Extra = tied.A
	for phrase, opts := range map[string][]optim.Option{
		`"a = extra" is in groups 0 and 1`: {optim.Group(optim.Under("a")), optim.Group(optim.Under("extra"))},
		"selects no parameter":             {optim.Group(optim.Under("c"))},
		"Betas is no option":               {optim.Betas(0.9, 0.99)},
		"Rate is no option":                {optim.Rate(1)},
		"the zero Option is no option":     {{}},
		"group 0: Group is no option":      {optim.Group(optim.Under("a"), optim.Group(optim.Under("a")))},
		"not negative":                     {optim.WeightDecay(-1)},
		"must be Momentum":                 {optim.Nesterov()},
	} {
		expect.Error(t, tensor.Try(func() { optim.NewSGD(tied, 0.1, opts...) }), phrase)
	}
}

func TestTiedParameterStepsOnceAndFrozenNotAtAll(t *testing.T) {
	m := newPair()
	m.Extra = m.A
	o := optim.NewSGD(m, 1, optim.WeightDecay(0.5))
	expect.NoError(t, grad.Backward(m.A.Value().Sum().Add(m.B.Value().Sum())))
	m.B.SetTrainable(false)
	expect.NoError(t, o.Step())
	wantClose(t, values(m.A), -0.5, -2)
	wantClose(t, values(m.B), 30, 4)
}

func TestStateIsMatchedByName(t *testing.T) {
	m := newPair()
	o := optim.NewAdam(m, 0.1)
	train(t, o, 3, m.A, m.B)
	dict, err := o.StateDict()
	expect.NoError(t, err)

	clone := module.Clone(m)
	other := optim.NewAdam(&swapped{A: clone.A, B: clone.B}, 5)
	expect.NoError(t, other.LoadStateDict(dict))
	train(t, o, 2, m.A, m.B)
	train(t, other, 2, clone.A, clone.B)
	if !slices.Equal(values(m.A), values(clone.A)) || !slices.Equal(values(m.B), values(clone.B)) {
		t.Errorf("resumed to %v %v, not %v %v",
			values(clone.A), values(clone.B), values(m.A), values(m.B))
	}

	sgd := optim.NewSGD(m, 7, optim.Momentum(0.9), optim.Retuned())
	expect.Error(t, sgd.LoadStateDict(dict), `"a.momentum_buffer" is missing`)
	wantClose(t, []float64{sgd.Rate()}, 7)
}

func TestStateFollowsAMove(t *testing.T) {
	moved, stayed := newPair(), newPair()
	o, reference := optim.NewAdam(moved, 0.1), optim.NewAdam(stayed, 0.1)
	train(t, o, 2, moved.A)
	expect.NoError(t, module.To(moved, tensor.Float64))
	train(t, o, 2, moved.A)
	train(t, reference, 4, stayed.A)
	wantClose(t, values(moved.A), values(stayed.A)...)
	if dict, _ := o.StateDict(); dict["a.exp_avg"].DType() != tensor.Float64 {
		t.Errorf("the moments are %v", dict["a.exp_avg"].DType())
	}
}

func TestStepBeforeBackwardIsNoticed(t *testing.T) {
	m := newPair()
	o := optim.NewSGD(m, 0.1)
	expect.NoError(t, grad.Backward(m.A.Value().Sum()))
	loss := m.A.Value().Square().Sum()
	expect.NoError(t, o.Step())
	expect.Error(t, grad.Backward(loss), "optim.Optimizer.Step at ")
}

func TestASGDAverages(t *testing.T) {
	m := newPair()
	o := optim.NewASGD(m, 0.25, optim.T0(0), optim.Lambda(0))
	train(t, o.Optimizer, 4, m.A) // each step halves; as in PyTorch the first is left out
	mean := (0.25 + 0.125 + 0.0625) / 3
	wantClose(t, tensor.ToSlice[float64](o.Average(m.A)), mean, -2*mean)
	expect.NoError(t, o.WithAverage(func() error {
		wantClose(t, values(m.A), mean, -2*mean)
		return nil
	}))
	wantClose(t, values(m.A), 0.0625, -0.125)
}

func TestAccumulatorWeighsUnevenParts(t *testing.T) {
	m, x := newPair(), tensor.Randn(5, 2)
	loss := func(x *tensor.Tensor) *tensor.Tensor { return x.Mul(m.A.Value()).Square().Mean() }
	expect.NoError(t, grad.Backward(loss(x)))
	whole := tensor.ToSlice[float64](m.A.Grad())
	accumulator := optim.NewAccumulator(m)
	for _, part := range x.Split(0, 3) {
		expect.NoError(t, accumulator.Backward(loss(part), part.Size(0)))
	}
	expect.NoError(t, accumulator.Finish())
	wantClose(t, tensor.ToSlice[float64](m.A.Grad()), whole...)
}

func TestClipping(t *testing.T) {
	m := newPair()
	expect.NoError(t, grad.Backward(m.A.Value().Mul(tensor.FromSlice([]float32{3, -4})).Sum()))
	wantClose(t, []float64{optim.ClipGradNorm(m, 1).Item()}, 5)
	wantClose(t, tensor.ToSlice[float64](m.A.Grad()), 0.6, -0.8)
	optim.ClipGradValue(m, 0.7)
	wantClose(t, tensor.ToSlice[float64](m.A.Grad()), 0.6, -0.7)
}

func TestEMA(t *testing.T) {
	m := newPair()
	ema := optim.NewEMA(m, 0.75)
	expect.NoError(t, m.A.Set(tensor.FromSlice([]float32{5, 2})))
	expect.NoError(t, ema.Update())
	dict, err := ema.StateDict()
	expect.NoError(t, err)
	resumed := optim.NewEMA(m, 0.75)
	expect.NoError(t, resumed.LoadStateDict(dict))
	wantClose(t, values(resumed.Model().A), 2, -1)
	m.Extra = grad.NewParameter(tensor.Ones(1))
	expect.Error(t, ema.Update(), "have changed")
}

func TestWarmUpThenDecayResumes(t *testing.T) {
	schedule := optim.WarmUp(2, optim.CosineAnnealingLR(2, 0))
	var rates []float64
	var dict map[string]*tensor.Tensor
	for range 5 { // each step in a scheduler of its own
		o := optim.NewSGD(newPair(), 4)
		s := optim.NewScheduler(o, schedule)
		if dict != nil {
			expect.NoError(t, s.LoadStateDict(dict))
		}
		rates = append(rates, o.Rate())
		s.Step()
		dict, _ = s.StateDict()
	}
	wantClose(t, rates, 2, 4, 4, 2, 0)
}

func TestAverageOfA16BitModelMoves(t *testing.T) {
	model := newPair()
	expect.NoError(t, module.To(model, tensor.BFloat16))
	ema := optim.NewEMA(model, 0.999)
	model.A.Stored().Detach().AddScalarInPlace(1)
	expect.NoError(t, ema.Update())
	wantClose(t, values(ema.Model().A), 1.001, -1.999)
}

func TestWithAverageRestoresAModelThatWasMoved(t *testing.T) {
	model := newPair()
	o := optim.NewASGD(model, 0.1, optim.T0(0))
	train(t, o.Optimizer, 5, model.A)
	before := values(model.A)
	expect.NoError(t, o.WithAverage(func() error { return module.To(model, tensor.Float64) }))
	wantClose(t, values(model.A), before...)
}

func TestRefusesANilSelectorAndANegativeStep(t *testing.T) {
	model := newPair()
	expect.Error(t, tensor.Try(func() { optim.NewSGD(model, 1, optim.Group(nil)) }), "no selector")
	o := optim.NewAdam(model, 1)
	train(t, o, 1, model.A)
	dict, err := o.StateDict()
	expect.NoError(t, err)
	dict["a.step"] = tensor.Scalar(-1)
	expect.Error(t, o.LoadStateDict(dict), "no count")
}
