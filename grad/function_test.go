package grad_test

import (
	"errors"
	"maps"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

type body = func(c *grad.Context, in []*tensor.Tensor) []*tensor.Tensor

func timesSaved(c *grad.Context, g []*tensor.Tensor) []*tensor.Tensor {
	return list(g[0].Mul(c.Saved()[0]))
}

var expInPlace = grad.Function{Name: "MyExp", Backward: timesSaved, Forward: func(c *grad.Context, in []*tensor.Tensor) []*tensor.Tensor {
	c.MarkChanged(in[0].ExpInPlace())
	c.Save(in[0])
	return in
}}

func TestFunctionThatChangesAViewRewritesItsBase(t *testing.T) {
	fn := func(in ...*tensor.Tensor) *tensor.Tensor {
		base := in[0].Clone()
		column := base.Select(1, 0)
		if row := base.At(1); expInPlace.Apply(row)[0] != row {
			t.Error("the changed input is not the output")
		}
		return base.Sin().Add(column)
	}
	x := doubles(1).Randn(2, 2)
	if err := errors.Join(grad.Check(fn, x), grad.CheckSecondOrder(fn, x)); err != nil {
		t.Error(err)
	}
}

func TestFunctionRules(t *testing.T) {
	for phrase, forward := range map[string]body{
		"without MarkChanged": func(_ *grad.Context, in []*tensor.Tensor) []*tensor.Tensor {
			return list(in[0].Zero())
		},
		"may return only that": func(c *grad.Context, in []*tensor.Tensor) []*tensor.Tensor {
			c.MarkChanged(in[0])
			return list(in[0], in[0].Neg())
		},
		"must return it": func(c *grad.Context, in []*tensor.Tensor) []*tensor.Tensor {
			c.MarkChanged(in[0])
			return list(in[0].Neg())
		},
	} {
		view := tensor.Ones(2, 2).RequireGrad().Clone().At(0)
		expect.ErrorIs(t, tensor.Try(func() { grad.Function{Forward: forward, Backward: timesSaved}.Apply(view) }), nil, phrase)
	}
	expect.ErrorIs(t, tensor.Try(func() { expInPlace.Apply(tensor.Ones(2).RequireGrad()) }),
		tensor.ErrInPlace, "leaf")
}

func TestFunctionWithTwoOutputsGetsZerosForAnUnusedOne(t *testing.T) {
	reverseAndCopy := grad.Function{
		Forward: func(_ *grad.Context, in []*tensor.Tensor) []*tensor.Tensor {
			return list(in[0], in[0])
		},
		Backward: func(_ *grad.Context, g []*tensor.Tensor) []*tensor.Tensor {
			return list(g[1].Sub(g[0]))
		},
	}
	x := tensor.Ones(2).RequireGrad()
	backward(t, reverseAndCopy.Apply(x)[0].MulScalarInPlace(3).Sum())
	expect.Values(t, tensor.Cat(0, x, x.Grad()), 1, 1, -3, -3)
}

func TestFunctionThatSavesAnIntermediateHasNoSecondOrder(t *testing.T) {
	square := grad.Function{Name: "MySquare", Backward: timesSaved, Forward: func(c *grad.Context, in []*tensor.Tensor) []*tensor.Tensor {
		c.Save(in[0].MulScalar(2))
		return list(in[0].Square())
	}}
	fn := func(in ...*tensor.Tensor) *tensor.Tensor { return square.Apply(in...)[0] }
	if err := grad.Check(fn, doubles(1).Randn(2)); err != nil {
		t.Error(err)
	}
	expect.ErrorIs(t, grad.CheckSecondOrder(fn, doubles(1).Randn(2)), nil, "MySquare",
		"cannot be differentiated twice")

	square.Backward = func(_ *grad.Context, g []*tensor.Tensor) []*tensor.Tensor {
		return list(g[0].Sum())
	}
	expect.ErrorIs(t, grad.Backward(fn(tensor.Ones(2).RequireGrad()).Sum()),
		nil, "which has shape [2]")
}

func TestFunctionThatSavesAConstantHasASecondOrder(t *testing.T) {
	masked := grad.Function{Backward: timesSaved, Forward: func(c *grad.Context, in []*tensor.Tensor) []*tensor.Tensor {
		mask := in[0].GtScalar(0)
		c.SaveConstant(mask)
		return list(in[0].Mul(mask))
	}}
	fn := func(in ...*tensor.Tensor) *tensor.Tensor { return masked.Apply(in...)[0].Sin() }
	if err := grad.CheckSecondOrder(fn, tensor.FromSlice([]float64{-1, 2})); err != nil {
		t.Error(err)
	}
}

func TestFunctionIsToldWhichGradientsAreWanted(t *testing.T) {
	var wanted [3]bool
	sum := grad.Function{
		Forward: func(_ *grad.Context, in []*tensor.Tensor) []*tensor.Tensor {
			return list(in[0].Add(in[1]).Add(in[2]))
		},
		Backward: func(c *grad.Context, g []*tensor.Tensor) []*tensor.Tensor {
			wanted = [3]bool{c.NeedsGrad(0), c.NeedsGrad(1), c.NeedsGrad(2)}
			return list(g[0], g[0], g[0])
		},
	}
	chosen, other := grad.NewParameter(tensor.Ones()), grad.NewParameter(tensor.Ones())
	loss := sum.Apply(tensor.Ones(), chosen.Value(), other.Value())[0]
	backward(t, loss, grad.OnlyIn(maps.All(map[string]*grad.Parameter{"chosen": chosen})))
	expect.Values(t, chosen.Grad(), 1)
	if wanted != [3]bool{false, true, false} || other.Grad() != nil {
		t.Errorf("wanted %v, and the other parameter got %v", wanted, other.Grad())
	}
}

func TestFunctionRefusesAParameterThatWouldGetNoGradient(t *testing.T) {
	w, x := grad.NewParameter(tensor.Full(3, 1, 1)), tensor.Ones(1, 1)
	apply := func(forward func(x *tensor.Tensor) *tensor.Tensor, inputs ...*tensor.Tensor) error {
		return tensor.Try(func() {
			grad.Function{
				Forward: func(_ *grad.Context, in []*tensor.Tensor) []*tensor.Tensor {
					return list(forward(in[0]))
				},
				Backward: func(*grad.Context, []*tensor.Tensor) []*tensor.Tensor { return nil },
			}.Apply(inputs...)
		})
	}
	for _, captures := range []func(x *tensor.Tensor) *tensor.Tensor{
		func(x *tensor.Tensor) *tensor.Tensor { return x.MatMul(w.Value().T()) },
		func(x *tensor.Tensor) *tensor.Tensor { return x.MulScalar(w.Value().Item()) },
		func(*tensor.Tensor) *tensor.Tensor { return w.Value() },
	} {
		expect.ErrorIs(t, apply(captures, x), nil, "pass it to Apply", "Detach")
		var unrecorded error
		grad.Without(func(...*tensor.Tensor) { unrecorded = apply(captures, x) })
		if err := errors.Join(unrecorded, apply(captures, x, w.Value())); err != nil {
			t.Error(err)
		}
	}
	if err := apply(func(x *tensor.Tensor) *tensor.Tensor { return x.Mul(w.Value().Detach()) }, x); err != nil {
		t.Error(err)
	}
}
