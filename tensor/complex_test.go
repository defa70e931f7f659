package tensor_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func ExampleComplex() {
	z := tensor.Complex(tensor.FromSlice([]float32{3, 0}), tensor.FromSlice([]float32{4, -1}))
	fmt.Println(z.Mul(tensor.Scalar(1i)))
	fmt.Println(z.Abs())
	// Output:
	// tensor([-4+3i,  1+0i], dtype=complex64)
	// tensor([5, 1])
}

func TestComplexFunctionsAtExtremes(t *testing.T) {
	type T = *tensor.Tensor
	values := []complex128{
		0, -4, complex(-4, math.Copysign(0, -1)), 3 - 4i, -3 + 1e-9i, 1e200 + 1e200i, 1e-200 - 1e-200i,
	}
	for name, f := range map[string]struct {
		op   func(T) T
		want func(complex128) complex128
	}{
		"Abs":  {T.Abs, func(z complex128) complex128 { return complex(cmplx.Abs(z), 0) }},
		"Sqrt": {T.Sqrt, cmplx.Sqrt},
		"Log":  {T.Log, cmplx.Log},
		"Div": {
			func(z T) T { return z.Div(tensor.Scalar(1e200 - 2e200i)) },
			func(z complex128) complex128 { return z / (1e200 - 2e200i) },
		},
		"Pow": {
			func(z T) T { return z.PowScalar(1.5) },
			func(z complex128) complex128 { return cmplx.Pow(z, 1.5) },
		},
	} {
		for i, got := range tensor.ToSlice[complex128](f.op(tensor.FromSlice(values))) {
			want := f.want(values[i])
			if got != want && !(cmplx.Abs(got-want) <= 1e-12*cmplx.Abs(want)) {
				t.Errorf("%s of %v is %v, want %v", name, values[i], got, want)
			}
		}
	}
}

func TestWritesThroughRealAndComplexViews(t *testing.T) {
	type T = *tensor.Tensor
	z := tensor.Factory{DType: tensor.Complex128, Generator: tensor.NewGenerator(1)}.Randn(2, 3)
	for name, fn := range map[string]func(...T) T{
		"a real view of a complex base": func(in ...T) T {
			base := in[0].Clone()
			before := base.Real()
			base.T().Imag().Select(0, 1).MulInPlace(in[1].Select(1, 0))
			base.MulInPlace(in[0])
			return base.Mul(before)
		},
		"a complex view of a real base": func(in ...T) T {
			base := tensor.Stack(-1, in[1], in[1].Sin())
			before := base.ViewAsComplex().Select(0, 0)
			base.ViewAsComplex().Select(1, 2).MulInPlace(in[0].Select(1, 0))
			return base.ViewAsComplex().Mul(before)
		},
		"a source in the target": func(in ...T) T {
			base := in[0].Clone()
			return base.AddInPlace(base.Imag()).Square()
		},
	} {
		for _, check := range []func(func(...T) T, ...T) error{grad.Check, grad.CheckSecondOrder} {
			if err := check(fn, z, z.Abs()); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestComplexMistakes(t *testing.T) {
	z := tensor.FromSlice([]complex64{1i, 2}).RequireGrad()
	expect.Refused(t, "take Real, Imag or Abs", func() { z.To(tensor.Float32) })
	expect.Refused(t, "take Real, Imag or Abs", func() { tensor.Zeros(2).CopyFrom(z) })
	expect.Refused(t, "take Real, Imag or Abs", func() { z.Floor() })
	expect.Refused(t, "cannot be stored in place", func() { tensor.Zeros(2).AddInPlace(z) })
	expect.Refused(t, "ToSlice[complex128]", func() { z.Sum().Item() })
	expect.Refused(t, "allow no complex view", func() { tensor.Zeros(2, 2).T().ViewAsComplex() })
	expect.Refused(t, "store its ViewAsReal", func() { grad.NewParameter(z.Detach()) })
	expect.Error(t, grad.Backward(z.Sum()), "a loss must be real")
}
