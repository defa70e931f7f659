package tensor_test

import (
	"math"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func TestComposedValues(t *testing.T) {
	x := tensor.FromSlice([]float64{3, 4, 0, 0}, 2, 2)
	row := vectorOf(1, 2, 3)
	expectClose(t, "Normalize", x.Normalize(1), tensor.FromSlice([]float64{0.6, 0.8, 0, 0}, 2, 2))
	expectClose(t, "Outer", vectorOf(1, 10).Outer(row), vectorOf(1, 2, 3, 10, 20, 30).Reshape(2, 3))
	expectClose(t, "Repeat", row.Repeat(1, 2), vectorOf(1, 2, 3, 1, 2, 3).Reshape(1, 6))
	expectClose(t, "RepeatInterleave", row.RepeatInterleave(0, 2), vectorOf(1, 1, 2, 2, 3, 3))
	expectClose(t, "Pad", row.PadValue(9, -1, 2), vectorOf(2, 3, 9, 9))
	expectClose(t, "reflect", row.PadWith(tensor.PadReflect, 2, 1), vectorOf(3, 2, 1, 2, 3, 2))
	expectClose(t, "replicate", row.PadWith(tensor.PadReplicate, 2, 1), vectorOf(1, 1, 1, 2, 3, 3))
	expectClose(t, "circular", row.PadWith(tensor.PadCircular, 2, 1), vectorOf(2, 3, 1, 2, 3, 1))
	expectClose(t, "Prod", row.Expand(2, 3).Prod(), tensor.Scalar(36))
	expectClose(t, "Var", x.Var(1), vectorOf(0.5, 0))
	expectClose(t, "a norm that counts", x.VectorNorm(0), tensor.Scalar(2.0))
	expectClose(t, "a trace", tensor.Einsum("ii", x), tensor.Scalar(3.0))
	expectClose(t, "an implicit output", tensor.Einsum("jk,ij", x, x.T()), x.T().MatMul(x))
	expectClose(t, "three operands",
		tensor.Einsum("ij,jk,kl->li", x, x.T(), x), x.MatMul(x.T()).MatMul(x).T())
	expectClose(t, "a broadcast sum", tensor.Einsum("ij,j->i", x, vectorOf(2.0)), vectorOf(14.0, 0))

	if row.Repeat(1).Zero(); row.At(0).Item() != 1 {
		t.Error("Repeat returned a view")
	}
	expect.Refused(t, "prediction's shape", func() { tensor.Zeros(3, 1).MSELoss(tensor.Zeros(3)) })
	expect.Refused(t, "out of range", func() { row.OneHot(3) })
	expect.Refused(t, "singular", func() { x.Inverse() })
	expect.Refused(t, "not positive definite", func() { x.Cholesky() })
}

type opAt struct {
	op func(x *tensor.Tensor) *tensor.Tensor
	at *tensor.Tensor
}

func TestDerivativesAtHardPoints(t *testing.T) {
	matrix := func(values ...float64) *tensor.Tensor { return tensor.FromSlice(values, -1, 3, 3) }
	det := (*tensor.Tensor).Det
	for name, c := range map[string]opAt{
		"Prod with zeros": {func(x *tensor.Tensor) *tensor.Tensor { return x.Prod(2, 0) }, matrix(0, 2, 3, 0, 0, 4, 1, 2, 3)},
		"Det":             {det, matrix(2, 1, 0, 4, 0, 1, 1, 1, 3)},
		"Det of rank 2":   {det, matrix(1, 2, 3, 2, 4, 6, 0, 1, 1, 2, 1, 0, 4, 0, 1, 1, 1, 3)},
		"Det of rank 1":   {det, matrix(1, 2, 3, 2, 4, 6, 1, 2, 3)},
		"Det of zero":     {det, vectorOf(0.0).Reshape(1, 1)},
		"circular":        {func(x *tensor.Tensor) *tensor.Tensor { return x.PadWith(tensor.PadCircular, 2, -1).Sin() }, vectorOf(1.0, 2, 3)},
		"Normalize":       {func(x *tensor.Tensor) *tensor.Tensor { return x.RepeatInterleave(0, 2).Normalize(0) }, vectorOf(1.0, 0, -2)},
	} {
		fn := func(in ...*tensor.Tensor) *tensor.Tensor { return c.op(in[0]) }
		if err := grad.Check(fn, c.at); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if err := grad.CheckSecondOrder(fn, c.at); err != nil {
			t.Errorf("%s, twice: %v", name, err)
		}
	}
}

func TestNoNaNArisesInsideAComposedOp(t *testing.T) {
	type T = *tensor.Tensor
	zeros, masked, sum := vectorOf(0.0, 0), vectorOf(0, math.Inf(-1)), tensor.ReduceSum
	for name, c := range map[string]opAt{
		"Std":            {func(x T) T { return x.Std() }, zeros},
		"norm 2":         {func(x T) T { return x.VectorNorm(2) }, zeros},
		"norm 0.5":       {func(x T) T { return x.VectorNorm(0.5) }, vectorOf(0.0, 1)},
		"norm -1":        {func(x T) T { return x.VectorNorm(-1) }, vectorOf(0.0, 1)},
		"Normalize":      {func(x T) T { return x.Normalize(0) }, zeros},
		"Prod":           {func(x T) T { return x.Prod() }, zeros},
		"Pow":            {func(x T) T { return x.Pow(x) }, zeros},
		"LogSumExp":      {func(x T) T { return x.LogSumExp() }, masked},
		"KLDiv":          {func(x T) T { return x.KLDiv(masked.Exp(), sum) }, masked},
		"KLDivLogTarget": {func(x T) T { return x.KLDivLogTarget(masked, sum) }, masked},
		"Tril":           {func(x T) T { return x.Expand(2, 2).Tril(-1) }, masked},
	} {
		x := c.at.Clone().RequireGrad()
		err := grad.DetectNaN(func(in ...T) error { return grad.Backward(c.op(in[0]).Sum()) }, x)
		if err != nil || x.Grad().IsFinite().All().Item() == 0 {
			t.Errorf("%s: %v, with the gradient %v", name, err, x.Grad())
		}
	}
}
