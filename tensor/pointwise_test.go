package tensor_test

import (
	"math"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// A first derivative runs fused, and as ops when it is differentiated again. Both are checked.
func TestPointwiseDerivatives(t *testing.T) {
	wide := vectorOf(-4.2, -2.3, -0.4, 0.3, 1.7, 3.6)
	unit := vectorOf(0.1, 0.25, 0.45, 0.55, 0.8, 0.93)
	large, rows := unit.AddScalar(1), wide.Reshape(3, 2)
	for name, c := range map[string]struct {
		op func(x T) T
		at T
	}{
		"Exp2": {T.Exp2, wide}, "Expm1": {T.Expm1, wide}, "Log10": {T.Log10, unit},
		"Tan": {T.Tan, unit}, "Asin": {T.Asin, unit}, "Acos": {T.Acos, unit}, "Atan": {T.Atan, wide},
		"Sinh": {T.Sinh, wide}, "Cosh": {T.Cosh, wide}, "Asinh": {T.Asinh, wide},
		"Acosh": {T.Acosh, large}, "Atanh": {T.Atanh, unit}, "Logit": {T.Logit, unit},
		"Erfc": {T.Erfc, wide}, "Erfinv": {T.Erfinv, unit},
		"Lgamma": {T.Lgamma, wide}, "Digamma": {T.Digamma, wide},
		"SELU": {T.SELU, wide}, "Mish": {T.Mish, wide}, "Softsign": {T.Softsign, wide},
		"Hardswish": {T.Hardswish, wide}, "Hardsigmoid": {T.Hardsigmoid, wide},
		"CELU":         {func(x T) T { return x.CELU(0.7) }, wide},
		"LogitClamped": {func(x T) T { return x.LogitClamped(0.15) }, unit},
		"NaNToNum":     {func(x T) T { return x.NaNToNum(0) }, wide},
		"GLU":          {func(x T) T { return x.GLU(1) }, rows},
		"Softmax":      {func(x T) T { return x.Softmax(0) }, rows},
		"LogSoftmax":   {func(x T) T { return x.LogSoftmax(0) }, rows},
		"Prod":         {func(x T) T { return x.Prod(0) }, rows},
	} {
		checkBothOrders(t, name, func(in ...T) T { return c.op(in[0]) }, c.at)
	}
	for name, op := range map[string]func(x, y T) T{
		"Hypot": T.Hypot, "LogAddExp": T.LogAddExp, "XLogY": T.XLogY, "CopySign": T.CopySign,
		"Fmod": T.Fmod, "BinaryCrossEntropyWithLogits": T.BinaryCrossEntropyWithLogits,
	} {
		checkBothOrders(t, name, func(in ...T) T { return op(in[0], in[1]) },
			wide, unit.AddScalar(0.013))
	}
	image := tensor.Factory{DType: tensor.Float64, Generator: tensor.NewGenerator(1)}.Randn(2, 4, 17)
	checkBothOrders(t, "GroupNorm",
		func(in ...T) T { return in[0].GroupNorm(2, in[1], in[2], 1e-5).Narrow(2, 0, 1) },
		image, wide.Narrow(0, 0, 4), unit.Narrow(0, 0, 4))
}

func checkBothOrders(t *testing.T, name string, fn func(...T) T, inputs ...T) {
	t.Helper()
	if err := grad.Check(fn, inputs...); err != nil {
		t.Errorf("%s: %v", name, err)
	}
	if err := grad.CheckSecondOrder(fn, inputs...); err != nil {
		t.Errorf("%s: %v", name, err)
	}
}

// Long operands cross the pieces in which formulas, reductions and 16-bit rows are computed.
func TestLongOperandsInEveryFloatType(t *testing.T) {
	random := tensor.Factory{Generator: tensor.NewGenerator(2)}
	x := random.Randn(3, 70, 130).To(tensor.BFloat16).To(tensor.Float16) // which both hold
	for name, op := range map[string]func(x T) T{
		"Mish": T.Mish,
		"GroupNorm": func(x T) T {
			return x.GroupNorm(2, x.At(0).Select(1, 0), x.At(1).Select(1, 0), 1e-5)
		},
		"LayerNorm": func(x T) T { return x.LayerNorm([]int{70, 130}, x.At(0), x.At(1), 1e-5) },
		"Softmax":   func(x T) T { return x.Flatten(1, 2).Softmax(1).MulScalar(100) },
		"Var":       func(x T) T { return x.Var(1) },
		"LogSumExp": func(x T) T { return x.T().LogSumExp(1, 2) },
		"HuberLoss": func(x T) T { return x.At(0).HuberLoss(x.At(1), 1) },
	} {
		for dtype, tolerance := range map[tensor.DType]float64{
			tensor.Float32: 1e-5, tensor.Float16: 4e-3, tensor.BFloat16: 3e-2,
		} {
			square := func(x T) T { return op(x).To(tensor.Float64).Square() }
			for i, run := range []func(T) T{op, func(x T) T { return gradientAt(t, x, square) }} {
				got, want := run(x.To(dtype)).To(tensor.Float64), run(x.To(tensor.Float64))
				miss := got.Sub(want).Abs().Amax().Div(want.Abs().Amax()).Item()
				if !(miss <= tolerance) {
					t.Errorf("derivative %d of %s in %v is off by %g", i, name, dtype, miss)
				}
			}
		}
	}
}

func TestFloatsThatNoIntegerHolds(t *testing.T) {
	const least32, least64 = math.MinInt32, math.MinInt64
	values := []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0x1p63, 0x1p31, -1.5, 258}
	for dtype, want := range map[tensor.DType][]int64{
		tensor.Int64: {least64, least64, least64, least64, 1 << 31, -1, 258},
		tensor.Int32: {least32, least32, least32, least32, least32, -1, 258},
		tensor.Int16: {0, 0, 0, 0, 0, -1, 258},
		tensor.Int8:  {0, 0, 0, 0, 0, -1, 2},
		tensor.Uint8: {0, 0, 0, 0, 0, 255, 2},
		tensor.Bool:  {1, 1, 1, 1, 1, 1, 1},
	} {
		for _, from := range []tensor.DType{tensor.Float64, tensor.Float32, tensor.BFloat16} {
			got := tensor.ToSlice[int64](vectorOf(slices.Repeat(values, 5)...).To(from).To(dtype))
			if !slices.Equal(got, slices.Repeat(want, 5)) {
				t.Errorf("%v to %v gives %v, want %v", from, dtype, got, want)
			}
		}
		got := tensor.ToSlice[int64](vectorOf(values...).To(tensor.Float16).To(dtype))
		if want[4] = want[1]; !slices.Equal(got, want) { // 2³¹ is infinite in float16
			t.Errorf("float16 to %v gives %v, want %v", dtype, got, want)
		}
	}
}
