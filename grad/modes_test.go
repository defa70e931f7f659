package grad_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

// elsewhere runs fn in a new goroutine, and waits for it.
func elsewhere(fn func()) {
	var group sync.WaitGroup
	group.Go(fn)
	group.Wait()
}

func TestModesCoverWhatTheirFunctionComputesAndNoOtherGoroutine(t *testing.T) {
	w, x := grad.NewParameter(tensor.Ones(2, 2)), tensor.Ones(2, 2)
	type body = func(...*tensor.Tensor) error
	records := func(x *tensor.Tensor) bool { return x.MatMul(w.Value()).RequiresGrad() }
	for name, mode := range map[string]struct {
		enter   func(body) error
		applies func(x *tensor.Tensor) bool
	}{
		"Without": {
			func(fn body) (err error) {
				grad.Without(func(...*tensor.Tensor) { err = fn() })
				return err
			},
			func(x *tensor.Tensor) bool { return !records(x) },
		},
		"Infer": {
			func(fn body) (err error) {
				grad.InferAll(func(...*tensor.Tensor) []*tensor.Tensor { err = fn(); return nil })
				return err
			},
			func(x *tensor.Tensor) bool { return !records(x) },
		},
		"Autocast": {
			func(fn body) error { return grad.Autocast(tensor.BFloat16, fn) },
			func(x *tensor.Tensor) bool { return x.MatMul(x).DType() == tensor.BFloat16 },
		},
		"DetectNaN": {
			func(fn body) error { return grad.DetectNaN(fn) },
			func(x *tensor.Tensor) bool {
				return errors.Is(tensor.Try(func() { _ = x.Neg().Sqrt() }), grad.ErrNaN)
			},
		},
	} {
		if err := mode.enter(func(...*tensor.Tensor) error {
			made := tensor.Ones(2, 2)
			for kind, operand := range map[string]*tensor.Tensor{"captured": x, "parameter": w.Value(), "new": made} {
				if !mode.applies(operand) {
					t.Errorf("%s misses a %s tensor", name, kind)
				}
				elsewhere(func() {
					if mode.applies(operand) {
						t.Errorf("%s reaches a %s tensor in another goroutine", name, kind)
					}
				})
			}
			return nil
		}); err != nil || mode.applies(x) {
			t.Errorf("%s outlasts its function, or fails: %v", name, err)
		}
	}
}

func TestTargetOfADQNHasNoHistory(t *testing.T) {
	w, next := grad.NewParameter(tensor.Ones()), tensor.Full(2)
	var target *tensor.Tensor
	grad.Without(func(...*tensor.Tensor) { target = next.Mul(w.Value()) }, next)
	backward(t, w.Value().MSELoss(target))
	expect.Values(t, w.Grad(), -2)
}

func TestModeEndsWithAPanic(t *testing.T) {
	expect.ErrorIs(t, tensor.Try(func() { grad.Without(func(...*tensor.Tensor) { _ = tensor.Ones(2).View(3) }) }), nil, "View")
	if !tensor.Ones().RequireGrad().Neg().RequiresGrad() {
		t.Error("ops are still not recorded")
	}
}

func TestWithTurnsGradientsOnAgain(t *testing.T) {
	curvature := grad.Infer(func(x *tensor.Tensor) (second *tensor.Tensor) {
		var y *tensor.Tensor
		grad.With(func(...*tensor.Tensor) { y = x.RequireGrad().PowScalar(3) })
		first, err := grad.Of(list(y), list(x), grad.CreateGraph())
		if err == nil {
			err = grad.Backward(first[0])
		}
		if err != nil || x.Neg().RequiresGrad() {
			t.Fatalf("gradients are not on in With alone: %v", err)
		}
		return x.Grad()
	}, tensor.Full(2))
	expect.Values(t, curvature, 12)
}

func TestInferAllKeepsEachResult(t *testing.T) {
	var lost *tensor.Tensor
	out := grad.InferAll(func(in ...*tensor.Tensor) []*tensor.Tensor {
		lost = in[0].Add(in[2])
		return list(lost.Sum(), in[1], lost.Amax())
	}, tensor.Ones(1<<16), nil, tensor.Full(2))
	expect.Values(t, tensor.Stack(0, out[0], out[2]), 3<<16, 3)
	expect.ErrorIs(t, tensor.Try(func() { _ = lost.Sum() }), tensor.ErrReleased)
}

// produced calls use with a tensor from a call of Without that is under way in another goroutine.
func produced(use func(features *tensor.Tensor)) {
	features, resume := make(chan *tensor.Tensor), make(chan struct{})
	var producer sync.WaitGroup
	producer.Go(func() {
		grad.Without(func(in ...*tensor.Tensor) { features <- in[0].MulScalar(3); <-resume },
			tensor.Ones())
	})
	use(<-features)
	close(resume)
	producer.Wait()
}

func TestLearnerThatLosesAGradientToAProducerIsTold(t *testing.T) {
	a, b := grad.NewParameter(tensor.Ones()), grad.NewParameter(tensor.Ones())
	var lost, stated *tensor.Tensor
	produced(func(features *tensor.Tensor) {
		lost = features.Mul(a.Value()).Tanh()
		expect.ErrorIs(t, grad.Backward(lost), grad.ErrWithheld)
		grad.With(func(...*tensor.Tensor) { stated = features.Mul(a.Value()) })
	})
	for _, term := range list(lost, lost.View(1).Sum(), tensor.Zeros().AddInPlace(lost)) {
		expect.ErrorIs(t, grad.Backward(term.Add(b.Value())), grad.ErrWithheld, "Mul at",
			"modes_test.go", "grad.With")
		elsewhere(func() { expect.ErrorIs(t, grad.Backward(term.Add(b.Value())), grad.ErrWithheld) })
	}
	backward(t, lost.Detach().Add(stated).Add(b.Value()))
	expect.Values(t, tensor.Stack(0, a.Grad(), b.Grad()), 3, 1)
}

func TestResultOfAWorkerMayBeTrainedOn(t *testing.T) {
	teacher, student := grad.NewParameter(tensor.Full(3)), grad.NewParameter(tensor.Ones())
	var target *tensor.Tensor
	grad.Without(func(in ...*tensor.Tensor) { elsewhere(func() { target = in[0].Mul(teacher.Value()) }) }, tensor.Ones())
	backward(t, target.Mul(student.Value()))
	elsewhere(func() { backward(t, target.Mul(student.Value())) })
	expect.Values(t, student.Grad(), 6)
}

func TestWithoutFollowsItsDataIntoOtherGoroutinesAndNoFurther(t *testing.T) {
	w := grad.NewParameter(tensor.Ones(2))
	x := tensor.Ones(2)
	grad.Without(func(in ...*tensor.Tensor) {
		var group sync.WaitGroup
		group.Go(func() {
			if in[0].Mul(w.Value()).Mul(w.Value()).RequiresGrad() {
				t.Error("the mark did not reach another goroutine")
			}
		})
		group.Go(func() { backward(t, x.Mul(w.Value()).Sum()) })
		group.Wait()
	}, x)
	expect.Values(t, w.Grad(), 1, 1)
}

func TestMarksExpireAndWritesDoNotSpreadThem(t *testing.T) {
	student, cache := grad.NewParameter(tensor.Ones(2)), tensor.Zeros(2)
	var target *tensor.Tensor
	grad.Without(func(in ...*tensor.Tensor) {
		target = in[0].MulScalar(3)
		cache.CopyFrom(target)
		elsewhere(func() {
			if !cache.Mul(student.Value()).RequiresGrad() {
				t.Error("an in-place op marked its target")
			}
		})
	}, tensor.Ones(2))
	backward(t, target.Mul(student.Value()).Sum())
	expect.Values(t, student.Grad(), 3, 3)
}

func TestInnerWithoutLeavesTheOuterInForce(t *testing.T) {
	w := grad.NewParameter(tensor.Ones(2))
	grad.Without(func(outer ...*tensor.Tensor) {
		var y *tensor.Tensor
		grad.Without(func(inner ...*tensor.Tensor) { y = inner[0].Add(outer[0]) }, tensor.Ones(2))
		elsewhere(func() {
			if y.Mul(w.Value()).RequiresGrad() {
				t.Error("the outer mark ended with the inner")
			}
		})
	}, tensor.Ones(2))
}

func TestScopeReleasesAllButGradientsAndWhatIsKept(t *testing.T) {
	w, x := grad.NewParameter(tensor.Full(2, 4)), tensor.Ones(4).RequireGrad()
	var lost, view, kept, unfinished *tensor.Tensor
	var grads []*tensor.Tensor
	if err := grad.Scope(func(in ...*tensor.Tensor) (err error) {
		lost = in[0].Mul(w.Value())
		view, kept, unfinished = lost.At(0), grad.Keep(lost.AddScalar(1)), grad.Keep(lost.Sin().Sum())
		grads, err = grad.Of(list(lost.Sum()), in, grad.CreateGraph())
		return errors.Join(err, grad.Backward(lost.Sum(), grad.Retain()))
	}, x); err != nil {
		t.Fatal(err)
	}
	expect.Values(t, tensor.Stack(0, kept, w.Grad(), x.Grad(), grads[0], x).Mean(1), 3, 1, 2, 2, 1)
	for _, released := range list(lost, view, lost.Detach()) {
		expect.ErrorIs(t, tensor.Try(func() { _ = released.Sum() }), tensor.ErrReleased, "grad.Keep")
	}
	expect.ErrorIs(t, grad.Backward(unfinished), tensor.ErrReleased)
}

func TestAutocastComputesIn16BitsAndKeepsFloat32Gradients(t *testing.T) {
	w := grad.NewParameter(tensor.Ones(2, 3))
	if err := grad.Autocast(tensor.BFloat16, func(in ...*tensor.Tensor) error {
		y := in[0].Linear(w.Value(), nil)
		if y.DType() != tensor.BFloat16 {
			t.Errorf("the product is %v", y.DType())
		}
		return grad.Autocast(tensor.Float32, func(...*tensor.Tensor) error {
			if dtype := in[0].Linear(w.Value(), nil).DType(); dtype != tensor.Float32 {
				t.Errorf("with mixed precision off, the product is %v", dtype)
			}
			return grad.Backward(y.Sum())
		})
	}, tensor.Ones(4, 3)); err != nil || w.Grad().DType() != tensor.Float32 {
		t.Fatal(err, w.Grad())
	}
	expect.Values(t, w.Grad().Mean(), 4)
}

func TestFloat16AutocastKeepsGradientsOfAnySize(t *testing.T) {
	for _, scale := range []float64{0x1p-40, 0x1p40} {
		w := grad.NewParameter(tensor.Ones(2, 3))
		var y *tensor.Tensor
		if err := grad.Autocast(tensor.Float16, func(...*tensor.Tensor) error {
			y = tensor.Ones(4, 3).Linear(w.Value(), nil).ReLU()
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		backward(t, y.T().Sum().To(tensor.Float32).MulScalar(scale))
		expect.Values(t, w.Grad().Mean().DivScalar(scale), 4)
	}
}

func TestLongSumOfGradientsIn16BitsLosesNoTerm(t *testing.T) {
	for name, use := range map[string]func(*tensor.Tensor) *tensor.Tensor{"op": (*tensor.Tensor).Clone, "view": (*tensor.Tensor).T} {
		t.Run(name, func(t *testing.T) {
			w := tensor.Factory{DType: tensor.BFloat16}.Ones(1, 2).RequireGrad()
			terms := make([]*tensor.Tensor, 1024)
			for i := range terms {
				terms[i] = use(w)
			}
			backward(t, tensor.Stack(0, terms...).Sum())
			expect.Values(t, w.Grad().View(2), 1024, 1024)
		})
	}
}

func TestManyPassesAddUpIn16BitsUntilTheGradientIsWritten(t *testing.T) {
	w := tensor.Factory{DType: tensor.BFloat16}.Ones().RequireGrad()
	for range 2 {
		for range 512 {
			backward(t, w.Clone())
		}
		expect.Values(t, w.Grad(), 512)
		w.Grad().Zero()
	}
}
