package tensor

import (
	"math"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// Var returns the sample variance over dims, by default all: the squared
// deviations divided by their number less one.
func (t *Tensor) Var(dims ...int) *Tensor { return t.VarCorrected(1, dims...) }

// VarKeep is Var that leaves dims at size one.
func (t *Tensor) VarKeep(dims ...int) *Tensor { return t.VarCorrectedKeep(1, dims...) }

// VarCorrected is Var that divides by the number of elements less correction.
// A correction of 0 gives the population variance.
func (t *Tensor) VarCorrected(correction float64, dims ...int) *Tensor {
	f := t.fold(dims)
	return t.variance(correction, f, f.dropped).To(t.DType().real())
}

// VarCorrectedKeep is VarCorrected that leaves dims at size one.
func (t *Tensor) VarCorrectedKeep(correction float64, dims ...int) *Tensor {
	f := t.fold(dims)
	return t.variance(correction, f, f.kept).To(t.DType().real())
}

// Std returns the square root of Var. Where that is zero, so is the gradient.
func (t *Tensor) Std(dims ...int) *Tensor { return t.StdCorrected(1, dims...) }

// StdKeep is Std that leaves dims at size one.
func (t *Tensor) StdKeep(dims ...int) *Tensor { return t.StdCorrectedKeep(1, dims...) }

// StdCorrected returns the square root of VarCorrected.
func (t *Tensor) StdCorrected(correction float64, dims ...int) *Tensor {
	f := t.fold(dims)
	return t.variance(correction, f, f.dropped).flatAtZero((*Tensor).Sqrt, 0).To(t.DType().real())
}

// StdCorrectedKeep is StdCorrected that leaves dims at size one.
func (t *Tensor) StdCorrectedKeep(correction float64, dims ...int) *Tensor {
	f := t.fold(dims)
	return t.variance(correction, f, f.kept).flatAtZero((*Tensor).Sqrt, 0).To(t.DType().real())
}

// variance takes two passes, since a large mean ruins the one-pass formula. A
// 16-bit t gives a wider dtype.
func (t *Tensor) variance(correction float64, f folding, shape []int) *Tensor {
	if t.isComplex() {
		return t.Real().variance(correction, f, shape).Add(t.Imag().variance(correction, f, shape))
	}
	t.needFloat()
	in, freedom := t.typeForPowers(2), float64(f.count)-correction
	mean := t.Detach().meanIn(in, f, f.kept)
	squares := deviation.folded(prim.SumSquares, in, f, shape, t, mean)
	squares = squares.finishWith("SumOfSquaredDeviations", attributes{ints("dims", f.axes...)},
		wrt(t, func(g *Tensor, s saved) *Tensor {
			return deviationGradient.rule(g.Reshape(f.kept...), saved{s[0], s[0].meanIn(in, f, f.kept)})
		}, t), from(mean))
	return squares.DivScalar(max(freedom, 0))
}

var (
	deviation         = define("Deviation", 2, func(x, mean term) term { return x.Sub(mean) })
	deviationGradient = define("VarGrad", 3, func(g, x, mean term) term {
		return g.Mul(x.Sub(mean)).MulScalar(2)
	})
	magnitudes = define("Abs", 1, func(x term) term { return x.Abs() })
)

// sumOfSquares and sumOfMagnitudes give a 16-bit t a wider dtype.
func (t *Tensor) sumOfSquares(f folding, shape []int) *Tensor {
	return t.reduceIn(t.typeForPowers(2), prim.SumSquares, f, shape).finishWith("SumOfSquares",
		attributes{ints("dims", f.axes...)}, wrt(t, squareGradient.spreading(f), t))
}

func (t *Tensor) sumOfMagnitudes(f folding, shape []int) *Tensor {
	return magnitudes.folded(prim.Sum, t.typeForPowers(1), f, shape, t).finishWith("SumOfMagnitudes",
		attributes{ints("dims", f.axes...)}, wrt(t, absGradient.spreading(f), t))
}

// flatAtZero returns fn(t), except that where t is zero it has the given value and
// no gradient. fn never sees a zero, at which its slope may be infinite.
func (t *Tensor) flatAtZero(fn func(*Tensor) *Tensor, value float64) *Tensor {
	zero := t.EqScalar(0)
	return fn(t.MaskedFill(zero, 1)).MaskedFill(zero, value)
}

// VectorNorm returns Sum(|t|^order)^(1/order) over dims, by default all. An
// infinite order gives the largest or smallest magnitude, and 0 counts the
// elements that are not zero. The gradient of a zero vector's norm is zero.
func (t *Tensor) VectorNorm(order float64, dims ...int) *Tensor {
	f := t.fold(dims)
	return t.vectorNorm(order, f, f.dropped).To(t.DType().real())
}

// VectorNormKeep is VectorNorm that leaves dims at size one.
func (t *Tensor) VectorNormKeep(order float64, dims ...int) *Tensor {
	f := t.fold(dims)
	return t.vectorNorm(order, f, f.kept).To(t.DType().real())
}

// typeForPowers returns a dtype that holds the powers of an order of t. Float32 holds the squares
// of float16, but not those of bfloat16.
func (t *Tensor) typeForPowers(order float64) DType {
	switch dtype := t.DType(); {
	case !dtype.isHalf():
		return dtype
	case order == 0 || order == 1 || order == 2 && dtype == Float16:
		return Float32
	}
	return Float64
}

func (t *Tensor) vectorNorm(order float64, f folding, shape []int) *Tensor {
	if t.isComplex() {
		t = t.Abs()
	}
	t.needFloat()
	switch order {
	case 0:
		return t.NeScalar(0).To(t.typeForPowers(0)).
			finishWith("IsNonzero", core.Composed, wrt(t, nothing)).sum(f, shape)
	case 1:
		return t.sumOfMagnitudes(f, shape)
	case 2:
		return t.sumOfSquares(f, shape).flatAtZero((*Tensor).Sqrt, 0)
	case math.Inf(1):
		return t.Abs().extreme("Amax", prim.Max, f, shape)
	case math.Inf(-1):
		return t.Abs().extreme("Amin", prim.Min, f, shape)
	}
	if order < 0 {
		t.needElements(f)
	}
	power := func(x *Tensor, p float64) *Tensor {
		return x.flatAtZero(func(x *Tensor) *Tensor { return x.PowScalar(p) }, math.Pow(0, p))
	}
	return power(power(t.To(t.typeForPowers(order)).Abs(), order).sum(f, shape), 1/order)
}

// Normalize scales t to a Euclidean length of one along dim, where PyTorch's default
// is 1. A length below 1e-12 counts as that, so zeros stay zeros.
func (t *Tensor) Normalize(dim int) *Tensor {
	x := t.To(t.typeForPowers(2))
	return x.Div(x.VectorNormKeep(2, dim).ClampMin(1e-12)).To(t.DType())
}
