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

// Neg returns -t. Uint8 gives Int64.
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
	return t.mapFromInput("Abs", prim.Abs, absGradient.rule)
}

var absGradient = define("AbsGrad", 2, func(g, x term) term {
	return g.Mul(x.Map(prim.Sign))
})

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

// Trunc rounds toward zero.
func (t *Tensor) Trunc() *Tensor { return t.rounded("Trunc", prim.Trunc) }

func (t *Tensor) rounded(name string, op prim.UnaryOp) *Tensor {
	if !t.DType().isDifferentiable() {
		return t.Clone()
	}
	return unary(op, t).finish(name, wrt(t, nothing))
}

// Square returns t². Uint8 and Bool give Int64.
func (t *Tensor) Square() *Tensor {
	if t.isComplex() {
		return t.Mul(t)
	}
	if !t.DType().IsFloat() {
		return binaryScalar(prim.Pow, t, 2).finish("Square", from(t))
	}
	return binary(prim.Mul, t, t).finish("Square", wrt(t, squareGradient.rule, t))
}

var squareGradient = define("SquareGrad", 2, func(g, x term) term {
	return g.Mul(x.Add(x))
})

// Sqrt returns √t. Like all functions with fractional results, it gives float32 for integers.
func (t *Tensor) Sqrt() *Tensor { return t.mapFromOutput("Sqrt", prim.Sqrt, sqrtGradient.rule) }

var sqrtGradient = define("SqrtGrad", 2, func(g, y term) term {
	return g.Div(y.Add(y))
})

// Rsqrt returns 1/√t.
func (t *Tensor) Rsqrt() *Tensor { return t.mapFromOutput("Rsqrt", prim.Rsqrt, rsqrtGradient.rule) }

var rsqrtGradient = define("RsqrtGrad", 2, func(g, y term) term {
	return g.MulScalar(-0.5).Mul(y.Square().Mul(y))
})

// Reciprocal returns 1/t.
func (t *Tensor) Reciprocal() *Tensor {
	return t.mapFromOutput("Reciprocal", prim.Reciprocal, reciprocalGradient.rule)
}

var reciprocalGradient = define("ReciprocalGrad", 2, func(g, y term) term {
	return g.Neg().Mul(y.Square())
})

// Exp returns eᵗ.
func (t *Tensor) Exp() *Tensor { return t.mapFromOutput("Exp", prim.Exp, timesSaved) }

// Exp2 returns 2ᵗ.
func (t *Tensor) Exp2() *Tensor { return t.mapFromOutput("Exp2", prim.Exp2, exp2Gradient.rule) }

var exp2Gradient = define("Exp2Grad", 2, func(g, y term) term {
	return g.Mul(y).MulScalar(math.Ln2)
})

// Expm1 returns eᵗ - 1, precisely near zero.
func (t *Tensor) Expm1() *Tensor { return t.mapFromOutput("Expm1", prim.Expm1, expm1Gradient.rule) }

var expm1Gradient = define("Expm1Grad", 2, func(g, y term) term {
	return g.Mul(y.AddScalar(1))
})

// Log returns the natural logarithm.
func (t *Tensor) Log() *Tensor { return t.mapFromInput("Log", prim.Log, overSaved) }

// Log1p returns log(1 + t), precisely near zero.
func (t *Tensor) Log1p() *Tensor { return t.mapFromInput("Log1p", prim.Log1p, log1pGradient.rule) }

var log1pGradient = define("Log1pGrad", 2, func(g, x term) term {
	return g.Div(x.AddScalar(1))
})

// Log2 returns the binary logarithm.
func (t *Tensor) Log2() *Tensor { return t.mapFromInput("Log2", prim.Log2, log2Gradient.rule) }

var log2Gradient = define("Log2Grad", 2, func(g, x term) term {
	return g.Div(x.MulScalar(math.Ln2))
})

// Log10 returns the decimal logarithm.
func (t *Tensor) Log10() *Tensor { return t.mapFromInput("Log10", prim.Log10, log10Gradient.rule) }

var log10Gradient = define("Log10Grad", 2, func(g, x term) term {
	return g.Div(x.MulScalar(math.Ln10))
})
