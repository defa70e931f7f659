package tensor

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// Erf returns the error function.
func (t *Tensor) Erf() *Tensor { return t.mapFromInput("Erf", prim.Erf, erfGradient.rule) }

var erfGradient = define("ErfGrad", 2, func(g, x term) term {
	return g.Mul(x.Square().Neg().Exp().MulScalar(2 / math.SqrtPi))
})

// Erfc returns 1 - Erf(t), precisely even where that is tiny.
func (t *Tensor) Erfc() *Tensor { return t.mapFromInput("Erfc", prim.Erfc, erfcGradient.rule) }

var erfcGradient = define("ErfcGrad", 2, func(g, x term) term {
	return g.Mul(x.Square().Neg().Exp().MulScalar(-2 / math.SqrtPi))
})

// Erfinv returns the inverse of Erf.
func (t *Tensor) Erfinv() *Tensor { return t.mapFromOutput("Erfinv", prim.Erfinv, erfinvGradient.rule) }

var erfinvGradient = define("ErfinvGrad", 2, func(g, y term) term {
	return g.Mul(y.Square().Exp().MulScalar(math.SqrtPi / 2))
})

// Lgamma returns log |Γ(t)|.
func (t *Tensor) Lgamma() *Tensor { return t.mapFromInput("Lgamma", prim.Lgamma, lgammaGradient.rule) }

var lgammaGradient = define("LgammaGrad", 2, func(g, x term) term {
	return g.Mul(x.With(prim.Polygamma, constant(0)))
})

// Digamma returns the derivative of Lgamma.
func (t *Tensor) Digamma() *Tensor { return t.Polygamma(0) }

// Polygamma returns the derivative of Digamma of an order from 0 to 100.
func (t *Tensor) Polygamma(order int) *Tensor {
	t.needReal()
	if order < 0 || order > 100 {
		t.failf("the order is %d, but must be from 0 to 100", order)
	}
	return t.polygamma(float64(order))
}

func (t *Tensor) polygamma(order float64) *Tensor {
	return binaryScalar(prim.Polygamma, t, order).finishWith("Polygamma",
		attributes{numbers("order", order)}, wrt(t, polygammaGradient.with(order+1).rule, t))
}

var polygammaGradient = define("PolygammaGrad", 2, func(g, x, next term) term {
	return g.Mul(x.With(prim.Polygamma, next))
})

// Logit returns log(t/(1 - t)), the inverse of Sigmoid.
func (t *Tensor) Logit() *Tensor { return logit.of(t.To(t.DType().orFloat()), logitGradient) }

// LogitClamped is Logit of t limited to [eps, 1 - eps], which stays finite.
func (t *Tensor) LogitClamped(eps float64) *Tensor {
	if !(eps >= 0 && eps <= 1) {
		t.failf("eps is %v, but must be from 0 to 1", eps)
	}
	return clampedLogit.with(eps, 1-eps).of(t.To(t.DType().orFloat()), clampedLogitGradient)
}

func logitOf(x term) term { return x.Div(x.OneMinus()).Log() }

var (
	logit         = define("Logit", 1, logitOf)
	logitGradient = define("LogitGrad", 2, func(g, x term) term {
		spread := x.Mul(x.OneMinus())
		return spread.Lt(constant(0)).Choose(constant(math.NaN()), g.Div(spread))
	})
	clampedLogit = define("LogitClamped", 1, func(x, low, high term) term {
		return logitOf(x.Lt(low).Choose(low, x.Gt(high).Choose(high, x)))
	})
	clampedLogitGradient = define("LogitClampedGrad", 2, func(g, x, low, high term) term {
		inside := func(yes, no term) term { return x.Lt(low).Choose(no, x.Gt(high).Choose(no, yes)) }
		return inside(g, constant(0)).Div(inside(x.Mul(x.OneMinus()), constant(1)))
	})
)

// LogAddExp returns log(eᵗ + eᵘ), without overflow.
func (t *Tensor) LogAddExp(u *Tensor) *Tensor {
	return logAddExp.ofPair(t, u, logAddExpGradient, logAddExpGradient)
}

var logAddExp = define("LogAddExp", 2, func(a, b term) term {
	gap := a.Eq(b).Choose(constant(0), a.Sub(b)) // equal infinities have no difference
	return a.With(prim.Maximum, b).Add(logOfOnePlusDecay(gap))
})

var logAddExpGradient = define("LogAddExpGrad", 3, func(g, own, other term) term {
	return g.Mul(own.Sub(other).Sigmoid())
})

// logOfOnePlusDecay is log(1 + e^-|x|).
func logOfOnePlusDecay(x term) term { return x.Abs().Neg().Exp().Log1p() }

// XLogY returns t·log(u), and 0 where t is zero, unless u is NaN.
func (t *Tensor) XLogY(u *Tensor) *Tensor {
	return xLogY.ofPair(t, u, xLogYFactorGradient, xLogYArgumentGradient)
}

var (
	xLogY = define("XLogY", 2, func(x, y term) term {
		return x.Mul(x.Eq(constant(0)).Choose(y.Eq(y).Choose(constant(1), y), y).Log())
	})
	xLogYFactorGradient = define("XLogYGrad", 3, func(g, x, y term) term {
		zero := constant(0)
		safe := y.Le(zero).Choose(constant(1), y)
		return g.Mul(x.Eq(zero).Choose(safe, g.Eq(zero).Choose(safe, y)).Log())
	})
	xLogYArgumentGradient = define("XLogYGrad", 3, func(g, y, x term) term { return g.Mul(x).Div(y) })
)
