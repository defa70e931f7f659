package tensor

import (
	"github.com/strut/strut/internal/prim"
)

// Sin returns the sine of t radians.
func (t *Tensor) Sin() *Tensor { return t.mapFromInput("Sin", prim.Sin, sinGradient.rule) }

var sinGradient = define("SinGrad", 2, func(g, x term) term {
	return g.Mul(x.Map(prim.Cos))
})

// Cos returns the cosine of t radians.
func (t *Tensor) Cos() *Tensor { return t.mapFromInput("Cos", prim.Cos, cosGradient.rule) }

var cosGradient = define("CosGrad", 2, func(g, x term) term {
	return g.Mul(x.Map(prim.Sin).Neg())
})

// Tan returns the tangent of t radians.
func (t *Tensor) Tan() *Tensor { return t.mapFromOutput("Tan", prim.Tan, tanGradient.rule) }

var tanGradient = define("TanGrad", 2, func(g, y term) term {
	return g.Mul(y.Square().AddScalar(1))
})

// Asin returns the angle from -π/2 to π/2 whose sine is t.
func (t *Tensor) Asin() *Tensor { return t.mapFromInput("Asin", prim.Asin, asinGradient.rule) }

var asinGradient = define("AsinGrad", 2, func(g, x term) term {
	return g.Div(oneMinusSquare(x).Sqrt())
})

// oneMinusSquare is precise near 1 and -1.
func oneMinusSquare(x term) term { return x.OneMinus().Mul(x.AddScalar(1)) }

// Acos returns the angle from 0 to π whose cosine is t.
func (t *Tensor) Acos() *Tensor { return t.mapFromInput("Acos", prim.Acos, acosGradient.rule) }

var acosGradient = define("AcosGrad", 2, func(g, x term) term {
	return g.Neg().Div(oneMinusSquare(x).Sqrt())
})

// Atan returns the angle from -π/2 to π/2 whose tangent is t.
func (t *Tensor) Atan() *Tensor { return t.mapFromInput("Atan", prim.Atan, atanGradient.rule) }

var atanGradient = define("AtanGrad", 2, func(g, x term) term {
	return g.Div(x.Square().AddScalar(1))
})

// Atan2 returns the angle of the point (u, t).
func (t *Tensor) Atan2(u *Tensor) *Tensor {
	return binary(prim.Atan2, t, u).finish("Atan2",
		wrt(t, angleGradient.with(1).rule, t, u), wrt(u, angleGradient.with(-1).rule, u, t))
}

var angleGradient = define("Atan2Grad", 3, func(g, own, other, sign term) term {
	// The origin has a gradient of zero. Elsewhere the radius fits even if its square does not.
	origin := own.Abs().Add(other.Abs()).Eq(constant(0))
	radius := origin.Choose(constant(1), own).With(prim.Hypot, other)
	return g.Mul(sign).Mul(other.Div(radius).Div(radius))
})

// Hypot returns √(t² + u²), even where the squares would overflow or vanish.
func (t *Tensor) Hypot(u *Tensor) *Tensor {
	out := binary(prim.Hypot, t, u)
	return out.finish("Hypot", wrt(t, hypotGradient.rule, t, out), wrt(u, hypotGradient.rule, u, out))
}

var hypotGradient = define("HypotGrad", 3, func(g, x, y term) term {
	return g.Mul(x.Div(y))
})

// Sinh returns the hyperbolic sine.
func (t *Tensor) Sinh() *Tensor { return t.mapFromInput("Sinh", prim.Sinh, sinhGradient.rule) }

var sinhGradient = define("SinhGrad", 2, func(g, x term) term {
	return g.Mul(x.Map(prim.Cosh))
})

// Cosh returns the hyperbolic cosine.
func (t *Tensor) Cosh() *Tensor { return t.mapFromInput("Cosh", prim.Cosh, coshGradient.rule) }

var coshGradient = define("CoshGrad", 2, func(g, x term) term {
	return g.Mul(x.Map(prim.Sinh))
})

// Asinh returns the inverse of Sinh.
func (t *Tensor) Asinh() *Tensor { return t.mapFromInput("Asinh", prim.Asinh, asinhGradient.rule) }

var asinhGradient = define("AsinhGrad", 2, func(g, x term) term {
	return g.Div(x.With(prim.Hypot, constant(1)))
})

// Acosh returns the inverse of Cosh.
func (t *Tensor) Acosh() *Tensor { return t.mapFromInput("Acosh", prim.Acosh, acoshGradient.rule) }

var acoshGradient = define("AcoshGrad", 2, func(g, x term) term {
	return g.Div(x.AddScalar(-1).Mul(x.AddScalar(1)).Sqrt())
})

// Atanh returns the inverse of Tanh.
func (t *Tensor) Atanh() *Tensor { return t.mapFromInput("Atanh", prim.Atanh, atanhGradient.rule) }

var atanhGradient = define("AtanhGrad", 2, func(g, x term) term {
	return g.Div(oneMinusSquare(x))
})
