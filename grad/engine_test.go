package grad_test

import (
	"math"
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func list(tensors ...*tensor.Tensor) []*tensor.Tensor { return tensors }

func TestDeepGraph(t *testing.T) {
	x := tensor.Ones(1).RequireGrad()
	y := x
	for range 100_000 {
		y = y.Neg()
	}
	backward(t, y)
	expect.Values(t, x.Grad(), 1)
}

func TestGraphIsReleasedUnlessRetained(t *testing.T) {
	x := tensor.Full(3).RequireGrad()
	loss := x.Square()
	backward(t, loss, grad.Retain())
	backward(t, loss)
	expect.ErrorIs(t, grad.Backward(loss), grad.ErrGraphReleased, "grad.Retain()")
	expect.Values(t, x.Grad(), 12)
}

func TestOfTakesAnyInputAndLeavesGradientsAlone(t *testing.T) {
	x, unused := tensor.Full(2).RequireGrad(), tensor.Ones(2).RequireGrad()
	y := x.MulScalar(3)
	loss := y.Square().Add(y)
	_, err := grad.Of(list(loss), list(y, unused), grad.Retain())
	expect.ErrorIs(t, err, nil, "input 1", "AllowUnused")
	grads, err := grad.Of(list(loss), list(y, x, unused), grad.AllowUnused())
	if err != nil || x.Grad() != nil {
		t.Fatal(err, x.Grad())
	}
	expect.Values(t, tensor.Cat(0, grads[0].View(1), grads[1].View(1), grads[2]), 13, 39, 0, 0)
}

func TestGradientsOfTwoLeavesShareNoMemory(t *testing.T) {
	a, b := tensor.Ones(2).RequireGrad(), tensor.Ones(2).RequireGrad()
	seed := tensor.Full(5, 2)
	backward(t, a.Add(b).MulScalar(1), grad.OutputGrads(seed))
	backward(t, a.View(2), grad.OutputGrads(seed))
	expect.Values(t, tensor.Cat(0, a.Grad(), b.Grad(), seed), 10, 10, 5, 5, 5, 5)
}

func TestOnlySkipsTheWorkForOtherParameters(t *testing.T) {
	generator, critic := grad.NewParameter(tensor.Full(2)), grad.NewParameter(tensor.Full(3))
	fake := generator.Value().Exp().Log()
	defer grad.Hook(fake, func(*tensor.Tensor) *tensor.Tensor {
		t.Error("a gradient that nobody wants was computed")
		return nil
	})()
	backward(t, fake.Round().Mul(critic.Value()), grad.Only(critic))
	expect.Values(t, critic.Grad(), 2)
	if generator.Grad() != nil {
		t.Error("the generator got a gradient")
	}
	expect.ErrorIs(t, grad.Backward(fake, grad.Only(critic)), nil, "none of the parameters")
}

func TestOnlyWhatBackwardNeedsIsSaved(t *testing.T) {
	x, constant := tensor.Ones(2).RequireGrad().Clone(), tensor.Full(3, 2)
	loss := x.Mul(constant).Sum()
	x.Detach().Zero() // only the gradient of constant would read it
	backward(t, loss)
}

func TestHookSeesWholeGradientAndMayKeepOrReplaceIt(t *testing.T) {
	x := tensor.Ones(1000).RequireGrad()
	y := x.MulScalar(2)
	var seen *tensor.Tensor
	remove := grad.Hook(y, func(g *tensor.Tensor) *tensor.Tensor {
		seen = g
		expect.ErrorIs(t, tensor.Try(func() { g.Zero() }), tensor.ErrInPlace)
		return g.Neg()
	})
	loss := y.MulScalar(3).Add(y).Sum()
	backward(t, loss, grad.Retain())
	expect.Values(t, x.Grad().Mean(), -8)
	remove()
	backward(t, loss)
	expect.Values(t, x.Grad().Mean(), 0)
	expect.Values(t, seen.Mean(), 4)
}

func TestGradientThatAUserHoldsSurvivesZeroGrad(t *testing.T) {
	p := grad.NewParameter(tensor.Ones(1000))
	backward(t, p.Value().MulScalar(2).Sum())
	held := p.Grad()
	p.ZeroGrad()
	backward(t, p.Value().MulScalar(7).Sum())
	expect.Values(t, held.Mean(), 2)
}

func TestGoroutinesAccumulateIntoOneParameter(t *testing.T) {
	p := grad.NewParameter(tensor.Ones(3))
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			for range 20 {
				backward(t, p.Value().Square().Sum())
			}
		})
	}
	group.Wait()
	expect.Values(t, p.Grad(), 640, 640, 640)
}

func TestCheckFindsAWrongDerivative(t *testing.T) {
	x := doubles(1).Randn(3)
	expect.ErrorIs(t, grad.Check(func(in ...*tensor.Tensor) *tensor.Tensor { return in[0].Mul(in[0].Detach()) }, x), nil, "finite differences give")
	rightOnlyOnce := func(in ...*tensor.Tensor) *tensor.Tensor {
		fixed := in[0].Detach()
		return fixed.Square().Add(in[0].Sub(fixed).Mul(fixed).MulScalar(2))
	}
	if err := grad.Check(rightOnlyOnce, x); err != nil {
		t.Error(err)
	}
	expect.ErrorIs(t, grad.CheckSecondOrder(rightOnlyOnce, x), nil, "finite differences give")
	expect.ErrorIs(t, grad.Check(rightOnlyOnce, tensor.Ones(1)), nil, "float64")
}

func TestDetectNaNNamesTheOpAndLine(t *testing.T) {
	x := tensor.FromSlice([]float64{0, 1}).RequireGrad()
	detect := func(fn func(x *tensor.Tensor) *tensor.Tensor) error {
		return grad.DetectNaN(func(in ...*tensor.Tensor) error {
			return grad.Backward(fn(in[0]).Sum())
		}, x)
	}
	expect.ErrorIs(t, detect(func(x *tensor.Tensor) *tensor.Tensor { return x.Neg().Log().Exp() }),
		grad.ErrNaN, "Log at ", "engine_test.go:", "produced")
	expect.ErrorIs(t, detect(func(x *tensor.Tensor) *tensor.Tensor { return x.Square().Sqrt() }),
		grad.ErrNaN, "derivative of Square at ", "engine_test.go:")
	expect.ErrorIs(t, detect(func(x *tensor.Tensor) *tensor.Tensor { return x.Add(tensor.Full(math.NaN())) }), grad.ErrNaN, "was given")
	expect.ErrorIs(t, detect(func(x *tensor.Tensor) *tensor.Tensor { return x.Clone().DivInPlace(x) }), grad.ErrNaN, "DivInPlace at ", "produced")
	if err := detect((*tensor.Tensor).Tanh); err != nil {
		t.Error(err)
	}
}

func TestHookMayReturnAnotherDType(t *testing.T) {
	x := tensor.Ones(2).RequireGrad()
	y := x.AddScalar(1)
	grad.Hook(y, func(g *tensor.Tensor) *tensor.Tensor { return g.To(tensor.BFloat16) })
	backward(t, y.MulScalar(3).Sum())
	expect.Values(t, x.Grad(), 3, 3)
}

func TestNilAndZeroValuesGiveTypedErrors(t *testing.T) {
	x := tensor.Ones(2).RequireGrad()
	for phrase, misuse := range map[string]func(){
		"hook is nil":      func() { grad.Hook(x, nil) },
		"input tensor":     func() { _ = grad.Scope(nil) },
		"parameter is nil": func() { (*grad.Parameter)(nil).SetParametrizations(nil) },
		"zero Tensor":      func() { x.Add(new(tensor.Tensor)) },
	} {
		expect.ErrorIs(t, tensor.Try(misuse), nil, phrase)
	}
}
