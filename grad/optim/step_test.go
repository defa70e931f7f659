package optim_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

type holder struct {
	module.Base
	W        *grad.Parameter
	Buffer   *tensor.Tensor `nn:"buffer,optional"`
	Mask     *tensor.Tensor `nn:"buffer,transient,optional"`
	Untagged *tensor.Tensor //strutvet:ignore Step is to refuse it
}

func newHolder(values ...float32) *holder {
	return module.Register(&holder{W: grad.NewParameter(tensor.FromSlice(values))})
}

// give adds g to the gradient of p.
func give(t *testing.T, p *grad.Parameter, g ...float64) {
	t.Helper()
	seed := tensor.FromSlice(g).To(p.Stored().DType())
	expect.NoError(t, grad.Backward(p.Value().MulScalar(1), grad.OutputGrads(seed)))
}

func gradient(p *grad.Parameter) []float64 { return tensor.ToSlice[float64](p.Grad()) }

func numbersOf(t *testing.T, o *optim.Optimizer) map[string][]float64 {
	t.Helper()
	dict, err := o.StateDict()
	expect.NoError(t, err)
	numbers := map[string][]float64{}
	for key, value := range dict {
		numbers[key] = tensor.ToSlice[float64](value)
	}
	for key, p := range module.Parameters(o.Trains()) {
		numbers[key] = values(p)
	}
	return numbers
}

// wantRefusal checks that a step fails and changes neither weights nor state.
func wantRefusal(t *testing.T, o *optim.Optimizer, phrase string, causes ...error) {
	t.Helper()
	before := numbersOf(t, o)
	err := o.Step()
	expect.Error(t, err, phrase)
	for _, cause := range causes {
		if !errors.Is(err, cause) {
			t.Errorf("%v is not %v", err, cause)
		}
	}
	if diff := cmp.Diff(before, numbersOf(t, o)); diff != "" {
		t.Errorf("the refused step changed:\n%s", diff)
	}
}

func TestStepNeedsAGradient(t *testing.T) {
	m := newPair()
	o := optim.NewAdam(m, 0.1)
	train(t, o, 1, m.A)
	o.ZeroGrad()
	wantRefusal(t, o, "no parameter has a gradient", optim.ErrNoGradient)
}

func TestGradientThatIsNotFiniteIsRefusedAfterAnyClipping(t *testing.T) {
	clips := []func(module.Module){
		func(module.Module) {},
		func(m module.Module) { optim.ClipGradNorm(m, 1) },
		func(m module.Module) { optim.ClipGradValue(m, 1) },
	}
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64, tensor.Float16, tensor.BFloat16} {
		for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
			for _, clip := range clips {
				m := newPair()
				expect.NoError(t, module.To(m, dtype))
				o := optim.NewAdam(m, 0.1)
				train(t, o, 1, m.A, m.B)
				o.ZeroGrad()
				give(t, m.A, 3, 4)
				give(t, m.B, 2, bad)
				clip(m)
				wantClose(t, gradient(m.A), 3, 4)
				wantRefusal(t, o, `"b" is not finite`, optim.ErrNotFinite)
				train(t, o, 1, m.A, m.B) // the next batch
			}
		}
	}
}

func TestWriteAfterClippingIsChecked(t *testing.T) {
	for _, spoil := range []func(*grad.Parameter){
		func(p *grad.Parameter) { p.Grad().DivScalarInPlace(0) },
		func(p *grad.Parameter) { give(t, p, math.NaN()) },
	} {
		m := newHolder(1)
		give(t, m.W, 5)
		optim.ClipGradNorm(m, 1)
		spoil(m.W)
		wantRefusal(t, optim.NewSGD(m, 1), "not finite")
	}
}

func TestHugeGradientsClip(t *testing.T) {
	for _, c := range []struct {
		dtype tensor.DType
		size  float64
	}{{tensor.Float32, 1e20}, {tensor.Float32, 8e37}, {tensor.Float64, 1e200}} {
		m := newHolder(0, 0)
		expect.NoError(t, module.To(m, c.dtype))
		o := optim.NewAdam(m, 1)
		give(t, m.W, 3*c.size, -4*c.size)
		wantRefusal(t, o, "clip the gradients")
		optim.ClipGradNorm(m, 1)
		wantClose(t, gradient(m.W), 0.6, -0.8)
		expect.NoError(t, o.Step())
	}
}

func TestUsedGradientsMustBeCleared(t *testing.T) {
	for name, between := range map[string]func(*holder){
		"nothing": func(*holder) {},
		"a pass":  func(m *holder) { give(t, m.W, 1, 1) },
		"a look":  func(m *holder) { m.W.Grad(); give(t, m.W, 1, 1) },
		"clipping": func(m *holder) {
			m.W.Grad()
			optim.ClipGradNorm(m, 0.1)
			give(t, m.W, 1, 1)
		},
		"scaling by hand":  func(m *holder) { give(t, m.W, 1, 1); m.W.Grad().DivScalarInPlace(2) },
		"zeroing one part": func(m *holder) { give(t, m.W, 1, 1); m.W.Grad().Select(0, 0).Zero() },
		"a move": func(m *holder) {
			expect.NoError(t, module.To(m, tensor.Float64))
			give(t, m.W, 1, 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newHolder(0, 0)
			o := optim.NewAdam(m, 1)
			give(t, m.W, 1, 1)
			expect.NoError(t, o.Step())
			between(m)
			wantRefusal(t, o, `"w" was not cleared`)
		})
	}
}

func TestEveryWayToClearCounts(t *testing.T) {
	one := tensor.Ones(1)
	for name, next := range map[string]func(*holder){
		"the model":         func(m *holder) { module.ZeroGrad(m); give(t, m.W, 1) },
		"the parameter":     func(m *holder) { m.W.ZeroGrad(); give(t, m.W, 1) },
		"Zero":              func(m *holder) { m.W.Grad().Zero(); give(t, m.W, 1) },
		"times zero":        func(m *holder) { m.W.Grad().MulScalarInPlace(0); give(t, m.W, 1) },
		"CopyFrom":          func(m *holder) { m.W.Grad().CopyFrom(one) },
		"Zero after a leak": func(m *holder) { give(t, m.W, 9); m.W.Grad().Zero(); give(t, m.W, 1) },
		"an accumulator": func(m *holder) {
			sum := optim.NewAccumulator(m)
			expect.NoError(t, errors.Join(sum.Backward(m.W.Value().Sum(), 3), sum.Finish()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newHolder(0)
			first, second := optim.NewSGD(m, 1), optim.NewSGD(m, 10)
			give(t, m.W, 1)
			for range 3 {
				expect.NoError(t, errors.Join(first.Step(), second.Step()))
				next(m)
			}
			wantClose(t, values(m.W), -33)
		})
	}
}

func TestLeakFromAnotherLoss(t *testing.T) {
	g, d := newHolder(1), newHolder(1)
	optG, optD := optim.NewSGD(g, 0.01), optim.NewSGD(d, 0.01)
	trainG := func() {
		optG.ZeroGrad()
		expect.NoError(t, errors.Join(grad.Backward(g.W.Value().Mul(d.W.Value()).Sum()), optG.Step()))
	}
	for range 2 {
		trainG()
		train(t, optD, 1, d.W)
	}
	optD.ZeroGrad() // too early
	trainG()
	give(t, d.W, 1)
	wantRefusal(t, optD, "another optimizer has stepped")
}

func TestTrunkGathersTheLossesOfItsHeads(t *testing.T) {
	trunk, heads := newHolder(1), []*holder{newHolder(2), newHolder(3)}
	for _, head := range heads {
		expect.NoError(t, grad.Backward(trunk.W.Value().Mul(head.W.Value()).Sum()))
		expect.NoError(t, optim.NewSGD(head, 1).Step())
	}
	expect.NoError(t, optim.NewSGD(trunk, 1).Step())
	wantClose(t, values(trunk.W), -4)
}

func TestParameterCutOffFromTheLoss(t *testing.T) {
	m := newPair()
	o := optim.NewSGD(m, 1e-3)
	backward := func() {
		o.ZeroGrad()
		expect.NoError(t, grad.Backward(m.A.Value().Detach().Mul(m.B.Value()).Sum()))
	}
	for range 100 {
		backward()
		expect.NoError(t, o.Step())
	}
	backward()
	wantRefusal(t, o, `"a" was used in the forward passes of 100 steps`)
	m.A.SetTrainable(false)
	expect.NoError(t, o.Step())
}

func TestParameterCutOffAfterItHasTrained(t *testing.T) {
	m := newPair()
	o := optim.NewSGD(m, 1e-6)
	for step := 0; ; step++ {
		a := m.A.Value()
		if step%500 != 0 || step > 500 {
			a = a.Detach()
		}
		o.ZeroGrad()
		if err := grad.Backward(a.Mul(m.B.Value()).Sum()); err != nil {
			t.Fatal(err)
		}
		if step == 1001 {
			break
		}
		if err := o.Step(); err != nil {
			t.Fatal(step, err)
		}
	}
	wantRefusal(t, o, `"a" was used in the forward passes of 500 steps`)
}

func TestParametersThatRightlyGetNoGradient(t *testing.T) {
	for name, backward := range map[string]func(m *pair, step int) error{
		"unused": func(m *pair, _ int) error { return grad.Backward(m.B.Value().Sum()) },
		"without gradients": func(m *pair, _ int) error {
			var target *tensor.Tensor
			grad.Without(func(in ...*tensor.Tensor) { target = in[0].Mul(m.A.ValueFor(in[0])) },
				tensor.Ones(2))
			return grad.Backward(m.B.Value().Mul(target).Sum())
		},
		"left out by Only": func(m *pair, _ int) error {
			return grad.Backward(m.A.Value().Mul(m.B.Value()).Sum(), grad.Only(m.B))
		},
		"rarely chosen": func(m *pair, step int) error {
			a, b := m.A.Value().Sum(), m.B.Value().Sum()
			if step == 50 {
				return grad.Backward(a)
			}
			return grad.Backward(b)
		},
	} {
		m := newPair()
		o := optim.NewSGD(m, 1e-3)
		for step := range 250 {
			o.ZeroGrad()
			if err := errors.Join(backward(m, step), o.Step()); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
	}
}

func TestTensorsThatWouldNeverTrain(t *testing.T) {
	for phrase, hold := range map[string]func(m *holder) *tensor.Tensor{
		`"buffer" needs a gradient`: func(m *holder) *tensor.Tensor {
			m.Buffer = tensor.Ones(1).RequireGrad()
			return m.Buffer
		},
		`"mask" has a history`: func(m *holder) *tensor.Tensor {
			m.Mask = tensor.Ones(1).AddInPlace(m.W.Value())
			return m.Mask
		},
		`"untagged" collects`: func(m *holder) *tensor.Tensor {
			m.Untagged = tensor.Ones(1).RequireGrad()
			return m.Untagged
		},
	} {
		m := newHolder(1)
		expect.NoError(t, grad.Backward(hold(m).Mul(m.W.Value()).Sum()))
		wantRefusal(t, optim.NewSGD(m, 1), phrase)
	}
	m := newHolder(1) // it keeps an activation, and its input needs a gradient
	m.Untagged = tensor.Ones(1).RequireGrad().Mul(m.W.Value())
	expect.NoError(t, errors.Join(grad.Backward(m.Untagged.Sum()), optim.NewSGD(m, 1).Step()))
}

func TestAccumulationMustBeWhole(t *testing.T) {
	m := newHolder(1)
	o, sum := optim.NewSGD(m, 1), optim.NewAccumulator(m)
	expect.NoError(t, sum.Backward(m.W.Value().Sum(), 2))
	wantRefusal(t, o, "unfinished")
	o.ZeroGrad()
	expect.Error(t, sum.Backward(m.W.Value().Sum(), 2), "cleared during an accumulation")

	expect.NoError(t, sum.Backward(nil, 0))
	if err := sum.Finish(); !errors.Is(err, optim.ErrNoGradient) {
		t.Errorf("a batch without targets gave %v", err)
	}
	train(t, o, 1, m.W)
}

func TestAccumulatorKeepsRangeAndPrecision(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float16, tensor.BFloat16} {
		m := newHolder(1)
		expect.NoError(t, module.To(m, dtype))
		sum := optim.NewAccumulator(m)
		expect.NoError(t, sum.Backward(m.W.Value().MulScalar(math.NaN()).Sum(), 0))
		for _, count := range slices.Concat([]int{1}, slices.Repeat([]int{1 << 20}, 600)) {
			expect.NoError(t, sum.Backward(m.W.Value().MulScalar(1024).Sum(), count))
		}
		expect.NoError(t, sum.Finish())
		wantClose(t, gradient(m.W), 1024)
	}
}

var algorithms = map[string]func(module.Module) *optim.Optimizer{
	"SGD": func(m module.Module) *optim.Optimizer {
		return optim.NewSGD(m, 1e-4, optim.Momentum(0.9))
	},
	"AdamW": func(m module.Module) *optim.Optimizer { return optim.NewAdamW(m, 1e-3) },
	"AMSGrad": func(m module.Module) *optim.Optimizer {
		return optim.NewAdam(m, 1e-3, optim.AMSGrad())
	},
	"RMSprop": func(m module.Module) *optim.Optimizer { return optim.NewRMSprop(m, 1e-3) },
	"Adagrad": func(m module.Module) *optim.Optimizer { return optim.NewAdagrad(m, 1e-3) },
	"ASGD": func(m module.Module) *optim.Optimizer {
		return optim.NewASGD(m, 1e-4, optim.T0(0)).Optimizer
	},
}

func push(t *testing.T, o *optim.Optimizer, p *grad.Parameter, steps int) {
	t.Helper()
	for range steps {
		o.ZeroGrad()
		give(t, p, 1, -0.5)
		expect.NoError(t, o.Step())
	}
}

func Test16BitStepsAreThoseOfFloat32AndResume(t *testing.T) {
	for name, build := range algorithms {
		for _, dtype := range []tensor.DType{tensor.Float16, tensor.BFloat16} {
			wide, half := newHolder(1, -2), newHolder(1, -2)
			expect.NoError(t, module.To(half, dtype))
			reference, first := build(wide), build(half)
			push(t, reference, wide.W, 200)
			push(t, first, half.W, 77)
			dict, err := first.StateDict()
			expect.NoError(t, err)
			half = module.Clone(half)
			second := build(half)
			expect.NoError(t, second.LoadStateDict(dict))
			push(t, second, half.W, 123)

			want := numbersOf(t, reference)
			want["w.master"], want["w"] = want["w"], tensor.ToSlice[float64](wide.W.Stored().To(dtype))
			if diff := cmp.Diff(want, numbersOf(t, second)); diff != "" {
				t.Errorf("%s in %v:\n%s", name, dtype, diff)
			}
		}
	}
}

func TestMasterFollowsWritesAndMoves(t *testing.T) {
	m := newHolder(1, 1)
	expect.NoError(t, module.To(m, tensor.BFloat16))
	o := optim.NewSGD(m, 1.0/1024)
	for range 256 {
		push(t, o, m.W, 1)
		m.W.Stored().Detach().ClampInPlace(-1, 1)
	}
	wantClose(t, values(m.W), 0.75, 1)
	expect.NoError(t, m.W.Set(tensor.Zeros(2).To(tensor.BFloat16)))
	push(t, o, m.W, 2)
	wantClose(t, values(m.W), -2.0/1024, 1.0/1024)
	expect.NoError(t, module.To(m, tensor.Float32))
	expect.NoError(t, m.W.Set(tensor.Full(8, 2)))
	push(t, o, m.W, 2)
	expect.NoError(t, module.To(m, tensor.Float16))
	push(t, o, m.W, 64)
	wantClose(t, values(m.W), 8-1.0/16, 8+1.0/32)
}

func TestAccumulatorSpoilsNoPlainBackward(t *testing.T) {
	m := newHolder(1)
	sum, loss := optim.NewAccumulator(m), func() *tensor.Tensor { return m.W.Value().Sum() }
	expect.NoError(t, grad.Backward(loss()))
	expect.Error(t, sum.Backward(loss(), 1), "would drop")
	m.W.ZeroGrad()
	expect.NoError(t, errors.Join(sum.Backward(loss(), 1), grad.Backward(loss())))
	expect.Error(t, sum.Finish(), "would be weighed")

	expect.NoError(t, errors.Join(sum.Backward(loss(), 1), sum.Finish())) // a batch that is skipped
	expect.NoError(t, errors.Join(sum.Backward(loss(), 1), sum.Backward(loss(), 3), sum.Finish(), grad.Backward(loss())))
	expect.NoError(t, optim.NewSGD(m, 1).Step())
	wantClose(t, values(m.W), -1)
	expect.NoError(t, sum.Backward(loss(), 1))
}

func TestEditingAGradientDoesNotClearIt(t *testing.T) {
	for _, edit := range []func(g *tensor.Tensor){
		func(g *tensor.Tensor) { g.ClampInPlace(-9, 9) },
		func(g *tensor.Tensor) { g.CopyFrom(g.Sub(g.Mean())) },
	} {
		m := newHolder(1, 2)
		o := optim.NewSGD(m, 1)
		give(t, m.W, 1, 2)
		edit(m.W.Grad())
		expect.NoError(t, o.Step())
		give(t, m.W, 1, 2)
		edit(m.W.Grad())
		wantRefusal(t, o, "not cleared")
	}
}

func TestAnotherOptimizerNoticesAUsedGradient(t *testing.T) {
	m := newHolder(1)
	give(t, m.W, 1)
	expect.NoError(t, optim.NewSGD(m, 1).Step())
	expect.NoError(t, optim.NewSGD(m, 1).Step()) // two may share one gradient
	give(t, m.W, 1)
	wantRefusal(t, optim.NewSGD(m, 1), "not cleared")
}
