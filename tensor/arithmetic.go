package tensor

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// Add returns t + u.
func (t *Tensor) Add(u *Tensor) *Tensor {
	out := binary(prim.Add, t, u)
	return out.finish("Add", wrt(t, out.summing(t, passOn)), wrt(u, out.summing(u, passOn)))
}

// Sub returns t - u.
func (t *Tensor) Sub(u *Tensor) *Tensor {
	out := binary(prim.Sub, t, u)
	return out.finish("Sub", wrt(t, out.summing(t, passOn)), wrt(u, out.summing(u, negated)))
}

// Mul returns t · u, element by element.
func (t *Tensor) Mul(u *Tensor) *Tensor {
	out := binary(prim.Mul, t, u)
	return out.finish("Mul",
		wrt(t, out.summing(t, timesSaved), u), wrt(u, out.summing(u, timesSaved), t))
}

// Div returns t / u, in floating point even for integers.
func (t *Tensor) Div(u *Tensor) *Tensor {
	out := binary(prim.Div, t, u)
	return out.finish("Div", wrt(t, out.summing(t, overSaved), u), wrt(u, divisorRule, t, u))
}

func overSaved(g *Tensor, s saved) *Tensor { return g.Div(s[0].Conj()) }

func divisorRule(g *Tensor, s saved) *Tensor {
	dividend, divisor := s[0].wide(), s[1].wide()
	return g.wide().Neg().Mul(dividend.Div(divisor).Div(divisor).Conj())
}

// Pow returns t to the power of u.
func (t *Tensor) Pow(u *Tensor) *Tensor {
	if t.isComplex() || u.isComplex() {
		return t.complexPower(u)
	}
	return binary(prim.Pow, t, u).finish("Pow",
		wrt(t, func(g *Tensor, s saved) *Tensor {
			g = g.wide()
			base, exponent := s[0].wide(), s[1].To(g.DType())
			flat := exponent.EqScalar(0)
			return g.Mul(exponent.Mul(base.Pow(exponent.SubScalar(1).MaskedFill(flat, 0)))).MaskedFill(flat, 0)
		}, t, u),
		wrt(u, func(g *Tensor, s saved) *Tensor {
			g = g.wide()
			base, exponent := s[0].To(g.DType()), s[1].wide()
			base = base.MaskedFill(base.EqScalar(0).LogicalAnd(exponent.GeScalar(0)), 1)
			return g.Mul(base.Pow(exponent).Mul(base.Log()))
		}, t, u))
}

// Remainder returns t modulo u, with the sign of u, as in Python.
func (t *Tensor) Remainder(u *Tensor) *Tensor {
	if !resultType(t, u).IsFloat() && u.EqScalar(0).Any().Item() != 0 {
		failf([]*Tensor{t, u}, "integer division by zero")
	}
	out := binary(prim.Remainder, t, u)
	return out.finish("Remainder", wrt(t, out.summing(t, passOn)),
		wrt(u, func(g *Tensor, s saved) *Tensor {
			// Flooring the quotient would be off by one where it rounds up to a whole number.
			dividend, divisor := s[0].wide(), s[1].wide()
			return g.wide().Mul(dividend.Remainder(divisor).Sub(dividend).Div(divisor).Round())
		}, t, u))
}

// Atan2 returns the angle of the point (u, t).
func (t *Tensor) Atan2(u *Tensor) *Tensor {
	return binary(prim.Atan2, t, u).finish("Atan2", wrt(t, angleRule, u, t),
		wrt(u, func(g *Tensor, s saved) *Tensor { return angleRule(g, s).Neg() }, t, u))
}

func angleRule(g *Tensor, s saved) *Tensor {
	g = g.widest() // the squares of integers and 16-bit values overflow
	along, across := s[0].To(g.DType()), s[1].To(g.DType())
	radius2 := along.Square().Add(across.Square())
	return g.Mul(along).Div(radius2.MaskedFill(radius2.EqScalar(0), 1))
}

// Maximum returns the larger of t and u. Ties share the gradient.
func (t *Tensor) Maximum(u *Tensor) *Tensor {
	return binary(prim.Maximum, t, u).finish("Maximum",
		wrt(t, unlessLess, t, u), wrt(u, unlessLess, u, t))
}

// Minimum returns the smaller of t and u. Ties share the gradient.
func (t *Tensor) Minimum(u *Tensor) *Tensor {
	return binary(prim.Minimum, t, u).finish("Minimum",
		wrt(t, unlessLess, u, t), wrt(u, unlessLess, t, u))
}

func unlessLess(g *Tensor, s saved) *Tensor {
	g = g.wide() // it may be summed, for an operand that was broadcast
	return Where(s[0].Eq(s[1]), g.MulScalar(0.5), g).MaskedFill(s[0].Lt(s[1]), 0)
}

// AddScalar returns t + v. Like every op with a Go number it never wraps around: a whole v turns
// Uint8, Int8 and Int16 into Int64, and a result that does not fit in Int32 or Int64 is refused.
func (t *Tensor) AddScalar(v float64) *Tensor {
	return binaryScalar(prim.Add, t, v).finishWith("AddScalar",
		attributes{numbers("value", v)}, wrt(t, passOn))
}

// SubScalar returns t - v.
func (t *Tensor) SubScalar(v float64) *Tensor {
	return binaryScalar(prim.Sub, t, v).finishWith("SubScalar",
		attributes{numbers("value", v)}, wrt(t, passOn))
}

// MulScalar returns t · v.
func (t *Tensor) MulScalar(v float64) *Tensor {
	return binaryScalar(prim.Mul, t, v).finishWith("MulScalar",
		attributes{numbers("value", v)}, wrt(t, times(v)))
}

// DivScalar returns t / v, in floating point even for integers.
func (t *Tensor) DivScalar(v float64) *Tensor {
	return binaryScalar(prim.Div, t, v).finishWith("DivScalar",
		attributes{numbers("value", v)}, wrt(t, over(v)))
}

func times(v float64) rule { return func(g *Tensor, _ saved) *Tensor { return g.MulScalar(v) } }
func over(v float64) rule  { return func(g *Tensor, _ saved) *Tensor { return g.DivScalar(v) } }

// PowScalar returns t to the power of v.
func (t *Tensor) PowScalar(v float64) *Tensor {
	switch {
	case t.isComplex():
		return t.complexPowerScalar(v)
	case v < 0 && !scalarType(t.DType(), v).IsFloat():
		t.failf("an integer has no negative power; convert it with To")
	case v == 0:
		return binaryScalar(prim.Pow, t, v).finishWith("PowScalar",
			attributes{numbers("value", v)}, wrt(t, nothing))
	case v == 2:
		return t.Square()
	}
	return binaryScalar(prim.Pow, t, v).finishWith("PowScalar", attributes{numbers("value", v)},
		wrt(t, func(g *Tensor, s saved) *Tensor {
			return g.Mul(s[0].wide().PowScalar(v - 1).MulScalar(v))
		}, t))
}

// RemainderScalar returns t modulo v, with the sign of v.
func (t *Tensor) RemainderScalar(v float64) *Tensor {
	if v == 0 && !t.DType().IsFloat() {
		t.failf("integer division by zero")
	}
	return binaryScalar(prim.Remainder, t, v).finishWith("RemainderScalar",
		attributes{numbers("value", v)}, wrt(t, passOn))
}

// Clamp limits each element to [low, high]; either may be infinite. An element at a
// bound gets no gradient. For bounds that are tensors, use Maximum and Minimum.
func (t *Tensor) Clamp(low, high float64) *Tensor {
	t.needReal()
	out, hasLow, hasHigh := t, !math.IsInf(low, -1), !math.IsInf(high, 1)
	if t.DType().isInteger() { // a whole bound that no value passes, such as MaxInt64, is none
		all := t.DType().limits()
		hasLow = low > float64(all.low) || low != math.Trunc(low)
		hasHigh = high < float64(all.high) || high != math.Trunc(high) || low > high
	}
	if hasLow {
		out = binaryScalar(prim.Maximum, out, low)
	}
	if hasHigh {
		out = binaryScalar(prim.Minimum, out, high)
	}
	if out == t {
		return t.Clone()
	}
	return out.finishWith("Clamp", attributes{numbers("bounds", low, high)}, wrt(t, func(g *Tensor, s saved) *Tensor {
		if hasLow {
			g = insideMask(g, saved{s[0].GtScalar(low)})
		}
		if hasHigh {
			g = insideMask(g, saved{s[0].LtScalar(high)})
		}
		return g
	}, t))
}

// ClampMin raises each element to at least low.
func (t *Tensor) ClampMin(low float64) *Tensor { return t.Clamp(low, math.Inf(1)) }

// ClampMax lowers each element to at most high.
func (t *Tensor) ClampMax(high float64) *Tensor { return t.Clamp(math.Inf(-1), high) }

// Lerp returns t + weight·(end - t), so a weight of one gives end only to t's precision.
func (t *Tensor) Lerp(end, weight *Tensor) *Tensor {
	if dtype := t.DType(); dtype.isHalf() && resultType(t, end) == dtype && resultType(t, weight) == dtype {
		return t.wide().Lerp(end.wide(), weight.wide()).To(dtype)
	}
	return t.Add(t.wayTo(end).Mul(weight))
}

// LerpScalar is Lerp with one weight. It starts from the nearer of t and end, and is exact at both.
func (t *Tensor) LerpScalar(end *Tensor, weight float64) *Tensor {
	if dtype := resultType(t, end); dtype.isHalf() && t.DType().IsFloat() {
		return t.wide().LerpScalar(end.wide(), weight).To(dtype)
	}
	if weight < 0.5 {
		return t.Add(t.wayTo(end).MulScalar(weight))
	}
	return end.Add(t.wayTo(end).MulScalar(weight - 1))
}

func (t *Tensor) wayTo(end *Tensor) *Tensor {
	t.needDifferentiable() // a difference of integers may wrap around
	return end.Sub(t)
}
