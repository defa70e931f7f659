package tensor

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// Clamp limits each element to [low, high]; either may be infinite. An element at a
// bound gets no gradient. For bounds that are tensors, use Maximum and Minimum.
func (t *Tensor) Clamp(low, high float64) *Tensor {
	t.needReal()
	hasLow, hasHigh := !math.IsInf(low, -1), !math.IsInf(high, 1)
	if t.DType().isInteger() { // a whole bound that no value passes, such as MaxInt64, is none
		all := t.DType().limits()
		hasLow = low > float64(all.low) || low != math.Trunc(low)
		hasHigh = high < float64(all.high) || high != math.Trunc(high) || low > high
	}
	var out *Tensor
	gradient := clampGradient
	switch dtype := t.DType(); {
	case hasLow && hasHigh && dtype.IsFloat():
		out = clamp.with(low, high).values(dtype, dtype, t)
	case hasLow && hasHigh:
		out = binaryScalar(prim.Minimum, binaryScalar(prim.Maximum, t, low), high)
	case hasLow:
		out, gradient = binaryScalar(prim.Maximum, t, low), clampMinGradient
	case hasHigh:
		out, gradient = binaryScalar(prim.Minimum, t, high), clampMaxGradient
	default:
		return t.Clone()
	}
	gradient = gradient.with(t.DType().nearest(low), t.DType().nearest(high))
	return out.finishWith("Clamp", attributes{numbers("bounds", low, high)}, wrt(t, gradient.rule, t))
}

var (
	clamp         = define("Clamp", 1, term.Clamp)
	clampGradient = define("ClampGrad", 2, func(g, x, low, high term) term {
		zero := constant(0)
		return x.Gt(low).Choose(x.Lt(high).Choose(g, zero), zero)
	}).as(prim.ClampGrad)
	clampMinGradient = define("ClampMinGrad", 2, func(g, x, low term) term {
		return x.Gt(low).Choose(g, constant(0))
	})
	clampMaxGradient = define("ClampMaxGrad", 2, func(g, x, _, high term) term {
		return x.Lt(high).Choose(g, constant(0))
	})
)

// ClampMin raises each element to at least low.
func (t *Tensor) ClampMin(low float64) *Tensor { return t.Clamp(low, math.Inf(1)) }

// ClampMax lowers each element to at most high.
func (t *Tensor) ClampMax(high float64) *Tensor { return t.Clamp(math.Inf(-1), high) }

// NaNToNum replaces NaN by nan, and the infinities by the dtype's most extreme finite values. Those
// elements get no gradient.
func (t *Tensor) NaNToNum(nan float64) *Tensor {
	largest := map[DType]float64{
		Float64: math.MaxFloat64, Float32: math.MaxFloat32, BFloat16: 0x1.fep127, Float16: 65504,
	}[t.DType()]
	return t.replaceSpecials(nanToExtremes.with(nan, largest, -largest))
}

// NaNToNumWith is NaNToNum with other values for the infinities.
func (t *Tensor) NaNToNumWith(nan, posInf, negInf float64) *Tensor {
	return t.replaceSpecials(nanToNum.with(nan, posInf, negInf))
}

func (t *Tensor) replaceSpecials(p pointwise) *Tensor {
	if !t.DType().isDifferentiable() {
		return t.Clone()
	}
	return p.of(t, finiteGradient)
}

var (
	nanToNum = define("NaNToNum", 1, func(x, nan, posInf, negInf term) term {
		other := x.Eq(constant(math.Inf(1))).Choose(posInf, x.Eq(x).Choose(x, nan))
		return x.Eq(constant(math.Inf(-1))).Choose(negInf, other)
	})
	nanToExtremes = define("NaNToNum", 1, func(x, nan, high, low term) term {
		return x.Eq(x).Choose(x.Clamp(low, high), nan)
	}).as(prim.NaNToExtremes)
	finiteGradient = define("NaNToNumGrad", 2, func(g, x term) term {
		return x.Abs().Lt(constant(math.Inf(1))).Choose(g, constant(0))
	})
)
