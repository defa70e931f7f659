package tensor

import (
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
	return out.finish("Div", wrt(t, out.summing(t, overSaved), u), wrt(u, divisorRule, u, t))
}

func overSaved(g *Tensor, s saved) *Tensor { return g.Div(s[0].Conj()) }

func divisorRule(g *Tensor, s saved) *Tensor {
	if divisor, dividend := s[0], s[1]; g.isComplex() {
		return g.Neg().Mul(dividend.Div(divisor).Div(divisor).Conj())
	}
	return divisorGradient.rule(g, s)
}

var divisorGradient = define("DivGrad", 3, func(g, divisor, dividend term) term {
	return g.Neg().Mul(dividend.Div(divisor).Div(divisor))
})

// Pow returns t to the power of u.
func (t *Tensor) Pow(u *Tensor) *Tensor {
	if t.isComplex() || u.isComplex() {
		return t.complexPower(u)
	}
	return binary(prim.Pow, t, u).finish("Pow",
		wrt(t, baseGradient.rule, t, u), wrt(u, exponentGradient.rule, u, t))
}

var (
	baseGradient = define("PowGrad", 3, func(g, base, exponent term) term {
		zero := constant(0)
		flat := exponent.Eq(zero)
		lower := base.With(prim.Pow, flat.Choose(zero, exponent.AddScalar(-1)))
		return flat.Choose(zero, g.Mul(exponent.Mul(lower)))
	})
	exponentGradient = define("PowGrad", 3, func(g, exponent, base term) term {
		zero := constant(0)
		base = base.Eq(zero).Choose(zero.Le(exponent).Choose(constant(1), base), base)
		return g.Mul(base.With(prim.Pow, exponent).Mul(base.Log()))
	})
	powerGradient = define("PowScalarGrad", 2, func(g, x, exponent, lower term) term {
		return g.Mul(x.With(prim.Pow, lower).Mul(exponent))
	})
)

// CopySign returns |t| with the sign of u.
func (t *Tensor) CopySign(u *Tensor) *Tensor {
	out := binary(prim.CopySign, t, u)
	return out.finish("CopySign", wrt(t, copySignGradient.rule, t, out), wrt(u, nothing))
}

var copySignGradient = define("CopySignGrad", 3, func(g, x, y term) term {
	return g.Mul(x.Map(prim.Sign).Mul(y.Map(prim.Sign)))
})

// Maximum returns the larger of t and u. Ties share the gradient.
func (t *Tensor) Maximum(u *Tensor) *Tensor {
	return binary(prim.Maximum, t, u).finish("Maximum",
		wrt(t, maximumGradient.rule, t, u), wrt(u, maximumGradient.rule, u, t))
}

// Minimum returns the smaller of t and u. Ties share the gradient.
func (t *Tensor) Minimum(u *Tensor) *Tensor {
	return binary(prim.Minimum, t, u).finish("Minimum",
		wrt(t, minimumGradient.rule, t, u), wrt(u, minimumGradient.rule, u, t))
}

func unlessLess(g, a, b term) term {
	return a.Lt(b).Choose(constant(0), a.Eq(b).Choose(g.MulScalar(0.5), g))
}

var (
	maximumGradient = define("MaximumGrad", 3, unlessLess)
	minimumGradient = define("MinimumGrad", 3, func(g, own, other term) term {
		return unlessLess(g, other, own)
	})
)

// AddScalar returns t + v. Like every op with a Go number it never wraps around: a whole v turns
// Uint8 into Int64, and a result that does not fit in a signed dtype is refused.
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
		wrt(t, powerGradient.with(v, v-1).rule, t))
}

// Lerp returns t + weight·(end - t), so a weight of one gives end only to t's precision.
func (t *Tensor) Lerp(end, weight *Tensor) *Tensor {
	if dtype := t.DType(); dtype.isHalf() && resultType(t, end) == dtype && resultType(t, weight) == dtype {
		return t.wide().Lerp(end.wide(), weight.wide()).To(dtype)
	}
	return t.Add(t.wayTo(end).Mul(weight))
}

// LerpScalar is Lerp with one weight. It starts from the nearer of t and end, and is exact at both.
func (t *Tensor) LerpScalar(end *Tensor, weight float64) *Tensor {
	t.needDifferentiable()
	near, far, share := t, end, weight
	if weight >= 0.5 {
		near, far, share = end, t, 1-weight
	}
	dtype := resultType(t, end)
	if dtype.IsComplex() {
		return near.Add(far.Sub(near).MulScalar(share))
	}
	out := lerp.with(share).values(dtype, dtype, near, far)
	return out.finishWith("LerpScalar", attributes{numbers("weight", weight)},
		wrt(t, out.summing(t, times(1-weight))), wrt(end, out.summing(end, times(weight))))
}

var lerp = define("Lerp", 2, func(a, b, share term) term {
	return a.Add(b.Sub(a).Mul(share))
}).as(prim.Lerp)

func (t *Tensor) wayTo(end *Tensor) *Tensor {
	t.needDifferentiable() // a difference of integers may wrap around
	return end.Sub(t)
}
