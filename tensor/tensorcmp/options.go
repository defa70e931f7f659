package tensorcmp

import (
	"math"
	"slices"

	"github.com/google/go-cmp/cmp"

	"github.com/strut/strut/tensor"
)

// Exact accepts only equal elements.
func Exact() cmp.Option { return Within(0, 0) }

// Within accepts elements a and b with |a - b| ≤ atol + rtol·max(|a|, |b|).
func Within(rtol, atol float64) cmp.Option {
	return cmp.Comparer(func(a, b *tensor.Tensor) bool { return match(a, b, rtol, atol) })
}

// Close is Within the tolerances of PyTorch's assert_close, which suit a few ops'
// worth of rounding:
//
//	          rtol    atol
//	float64   1e-7    1e-7
//	float32   1.3e-6  1e-5
//	float16   1e-3    1e-5
//	bfloat16  1.6e-2  1e-5
func Close() cmp.Option {
	return cmp.Comparer(func(a, b *tensor.Tensor) bool {
		switch {
		case a == nil || a.DType() == tensor.Float64 || a.DType() == tensor.Complex128:
			return match(a, b, 1e-7, 1e-7)
		case a.DType() == tensor.Float16:
			return match(a, b, 1e-3, 1e-5)
		case a.DType() == tensor.BFloat16:
			return match(a, b, 1.6e-2, 1e-5)
		}
		return match(a, b, 1.3e-6, 1e-5)
	})
}

func alike(a, b *tensor.Tensor) bool {
	return a != nil && b != nil && a.DType() == b.DType() && slices.Equal(a.Shape(), b.Shape())
}

func match(a, b *tensor.Tensor, rtol, atol float64) bool {
	switch {
	case !alike(a, b):
		return a == b
	case a.DType().IsComplex():
		return match(a.ViewAsReal(), b.ViewAsReal(), rtol, atol)
	case !a.DType().IsFloat():
		return slices.Equal(tensor.ToSlice[int64](a), tensor.ToSlice[int64](b))
	}
	return slices.EqualFunc(tensor.ToSlice[float64](a), tensor.ToSlice[float64](b), func(x, y float64) bool {
		d := distance(x, y)
		return d == 0 || !math.IsInf(d, 0) && d <= atol+rtol*max(math.Abs(x), math.Abs(y))
	})
}

// distance is |x - y|, but zero between two NaNs and infinite from one.
func distance(x, y float64) float64 {
	switch {
	case x == y || math.IsNaN(x) && math.IsNaN(y):
		return 0
	case math.IsNaN(x - y):
		return math.Inf(1)
	}
	return math.Abs(x - y)
}
