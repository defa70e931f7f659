package tensor

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// chain returns g times an activation's slope at s[0]: by one kernel, or, when
// that product is itself to be differentiated, by the ops in slope.
func chain(op prim.BinaryOp, slope func(*Tensor) *Tensor, g *Tensor, s saved) *Tensor {
	if records(g, s[0]) {
		return g.Mul(slope(s[0].wide()))
	}
	return binary(op, g, s[0]).finish(op.String(), from(g), from(s[0]))
}

// oneMinus returns 1 - t.
func (t *Tensor) oneMinus() *Tensor { return t.Neg().AddScalar(1) }

// ReLU returns max(t, 0).
func (t *Tensor) ReLU() *Tensor { return t.mapFromOutput("ReLU", prim.ReLU, reluRule) }

func reluRule(g *Tensor, s saved) *Tensor {
	return binary(prim.ReLUGrad, g, s[0]).finish("ReLUGrad", wrt(g, reluRule, s[0]), from(s[0]))
}

// Tanh returns the hyperbolic tangent.
func (t *Tensor) Tanh() *Tensor { return t.mapFromOutput("Tanh", prim.Tanh, tanhRule) }

func tanhRule(g *Tensor, s saved) *Tensor {
	return chain(prim.TanhGrad, func(y *Tensor) *Tensor { return y.Square().oneMinus() }, g, s)
}

// Sigmoid returns 1/(1 + e⁻ᵗ).
func (t *Tensor) Sigmoid() *Tensor { return t.mapFromOutput("Sigmoid", prim.Sigmoid, sigmoidRule) }

func sigmoidRule(g *Tensor, s saved) *Tensor {
	return chain(prim.SigmoidGrad, func(y *Tensor) *Tensor { return y.Mul(y.oneMinus()) }, g, s)
}

// SiLU returns t·Sigmoid(t).
func (t *Tensor) SiLU() *Tensor {
	return t.mapFromInput("SiLU", prim.SiLU, func(g *Tensor, s saved) *Tensor {
		return chain(prim.SiLUGrad, func(x *Tensor) *Tensor {
			gate := x.Sigmoid()
			return gate.Mul(x.Mul(gate.oneMinus()).AddScalar(1))
		}, g, s)
	})
}

// GELU returns t·Φ(t), where Φ is the normal distribution function.
func (t *Tensor) GELU() *Tensor {
	return t.mapFromInput("GELU", prim.GELU, func(g *Tensor, s saved) *Tensor {
		return chain(prim.GELUGrad, func(x *Tensor) *Tensor {
			cdf := x.DivScalar(math.Sqrt2).Erf().AddScalar(1).MulScalar(0.5)
			pdf := x.Square().MulScalar(-0.5).Exp().DivScalar(math.Sqrt2 * math.SqrtPi)
			return cdf.Add(x.Mul(pdf))
		}, g, s)
	})
}

// GELUTanh is GELU with PyTorch's approximate="tanh", as GPT-2 uses it.
func (t *Tensor) GELUTanh() *Tensor {
	const scale, cubic = math.Sqrt2 / math.SqrtPi, 0.044715
	return t.mapFromInput("GELUTanh", prim.GELUTanh, func(g *Tensor, s saved) *Tensor {
		return chain(prim.GELUTanhGrad, func(x *Tensor) *Tensor {
			y := x.Square().MulScalar(cubic).AddScalar(1).Mul(x).MulScalar(scale).Tanh()
			inner := x.Square().MulScalar(3 * cubic).AddScalar(1).MulScalar(scale)
			return y.AddScalar(1).Add(x.Mul(y.Square().oneMinus()).Mul(inner)).MulScalar(0.5)
		}, g, s)
	})
}

// LeakyReLU returns t where it is positive and slope·t elsewhere. PyTorch's
// default slope is 0.01.
func (t *Tensor) LeakyReLU(slope float64) *Tensor {
	t.needFloat()
	return Where(t.GtScalar(0), t, t.MulScalar(slope))
}

// ELU returns t where it is positive and alpha·(eᵗ - 1) elsewhere.
func (t *Tensor) ELU(alpha float64) *Tensor {
	t.needFloat()
	positive := t.GtScalar(0)
	return Where(positive, t, t.MaskedFill(positive, 0).Expm1().MulScalar(alpha))
}

// Softplus returns log(1 + exp(beta·t))/beta, or just t where beta·t exceeds
// threshold. PyTorch's defaults are 1 and 20.
func (t *Tensor) Softplus(beta, threshold float64) *Tensor {
	t.needFloat()
	x := t.wide()
	scaled := x.MulScalar(beta)
	return Where(scaled.GtScalar(threshold), x, scaled.Neg().LogSigmoid().DivScalar(-beta)).To(t.DType())
}

// LogSigmoid returns log(Sigmoid(t)), without overflow.
func (t *Tensor) LogSigmoid() *Tensor {
	t.needFloat()
	x := t.Detach().wide()
	return x.ClampMax(0).Sub(x.Abs().Neg().Exp().Log1p()).To(t.DType()).finish("LogSigmoid",
		wrt(t, func(g *Tensor, s saved) *Tensor { return g.Mul(s[0].wide().Neg().Sigmoid()) }, t))
}
