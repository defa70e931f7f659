package tensor

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// mapFromInput applies op to t; its derivative r reads the input.
func (t *Tensor) mapFromInput(name string, op prim.UnaryOp, r rule) *Tensor {
	if t.isComplex() {
		return t.mapComplex(name, op)
	}
	return unary(op, t).finish(name, wrt(t, r, t))
}

// mapFromOutput applies op to t; its derivative r reads the output.
func (t *Tensor) mapFromOutput(name string, op prim.UnaryOp, r rule) *Tensor {
	if t.isComplex() {
		return t.mapComplex(name, op)
	}
	out := unary(op, t)
	return out.finish(name, wrt(t, r, out))
}

// Neg returns -t. Integers of 8 or 16 bits give Int64.
func (t *Tensor) Neg() *Tensor {
	if t.DType().isInteger() || t.isComplex() {
		return t.MulScalar(-1)
	}
	return unary(prim.Neg, t).finish("Neg", wrt(t, negated))
}

// Abs returns |t|.
func (t *Tensor) Abs() *Tensor {
	if d := t.DType(); d.prim().Is(prim.Signed) {
		t.needNoOverflow(prim.Mul, -1, d)
	}
	return t.mapFromInput("Abs", prim.Abs, func(g *Tensor, s saved) *Tensor {
		return g.Mul(s[0].Sign())
	})
}

// Sign returns -1, 0 or 1.
func (t *Tensor) Sign() *Tensor {
	if t.DType() == Bool {
		return t.Clone()
	}
	return unary(prim.Sign, t).finish("Sign", wrt(t, nothing))
}

// Floor rounds down.
func (t *Tensor) Floor() *Tensor { return t.rounded("Floor", prim.Floor) }

// Ceil rounds up.
func (t *Tensor) Ceil() *Tensor { return t.rounded("Ceil", prim.Ceil) }

// Round rounds to the nearest integer, and halves to the even one.
func (t *Tensor) Round() *Tensor { return t.rounded("Round", prim.Round) }

func (t *Tensor) rounded(name string, op prim.UnaryOp) *Tensor {
	if !t.DType().isDifferentiable() {
		return t.Clone()
	}
	return unary(op, t).finish(name, wrt(t, nothing))
}

// Square returns t². Bool and integers of 8 or 16 bits give Int64.
func (t *Tensor) Square() *Tensor {
	if t.isComplex() {
		return t.Mul(t)
	}
	if !t.DType().IsFloat() {
		return binaryScalar(prim.Pow, t, 2).finish("Square", from(t))
	}
	return binary(prim.Mul, t, t).finish("Square",
		wrt(t, func(g *Tensor, s saved) *Tensor { return g.Mul(s[0].wide().MulScalar(2)) }, t))
}

// Sqrt returns √t. Like every function below, it gives float32 for integers.
func (t *Tensor) Sqrt() *Tensor {
	return t.mapFromOutput("Sqrt", prim.Sqrt, func(g *Tensor, s saved) *Tensor {
		return g.Div(s[0].MulScalar(2))
	})
}

// Rsqrt returns 1/√t.
func (t *Tensor) Rsqrt() *Tensor {
	return t.mapFromOutput("Rsqrt", prim.Rsqrt, func(g *Tensor, s saved) *Tensor {
		y := s[0].wide()
		return g.wide().MulScalar(-0.5).Mul(y.Square().Mul(y))
	})
}

// Reciprocal returns 1/t.
func (t *Tensor) Reciprocal() *Tensor {
	return t.mapFromOutput("Reciprocal", prim.Reciprocal,
		func(g *Tensor, s saved) *Tensor { return g.Neg().Mul(s[0].wide().Square()) })
}

// Exp returns eᵗ.
func (t *Tensor) Exp() *Tensor { return t.mapFromOutput("Exp", prim.Exp, timesSaved) }

// Expm1 returns eᵗ - 1, precisely near zero.
func (t *Tensor) Expm1() *Tensor {
	return t.mapFromOutput("Expm1", prim.Expm1, func(g *Tensor, s saved) *Tensor {
		return g.Mul(s[0].AddScalar(1))
	})
}

// Log returns the natural logarithm.
func (t *Tensor) Log() *Tensor { return t.mapFromInput("Log", prim.Log, overSaved) }

// Log1p returns log(1 + t), precisely near zero.
func (t *Tensor) Log1p() *Tensor {
	return t.mapFromInput("Log1p", prim.Log1p, func(g *Tensor, s saved) *Tensor {
		return g.Div(s[0].AddScalar(1))
	})
}

// Log2 returns the binary logarithm.
func (t *Tensor) Log2() *Tensor {
	return t.mapFromInput("Log2", prim.Log2,
		func(g *Tensor, s saved) *Tensor { return g.Div(s[0].wide().MulScalar(math.Ln2)) })
}

// Sin returns the sine of t radians.
func (t *Tensor) Sin() *Tensor {
	return t.mapFromInput("Sin", prim.Sin, func(g *Tensor, s saved) *Tensor {
		return g.Mul(s[0].Cos())
	})
}

// Cos returns the cosine of t radians.
func (t *Tensor) Cos() *Tensor {
	return t.mapFromInput("Cos", prim.Cos, func(g *Tensor, s saved) *Tensor {
		return g.Mul(s[0].Sin().Neg())
	})
}

// Erf returns the error function.
func (t *Tensor) Erf() *Tensor {
	return t.mapFromInput("Erf", prim.Erf, func(g *Tensor, s saved) *Tensor {
		return g.Mul(s[0].wide().Square().Neg().Exp().MulScalar(2 / math.SqrtPi))
	})
}
