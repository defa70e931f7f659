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
	return leakyReLU.with(slope).of(t, leakyReLUGradient)
}

func leaky(g, x, slope term) term { return x.Gt(constant(0)).Choose(g, g.Mul(slope)) }

var (
	leakyReLU = define("LeakyReLU", 1, func(x, slope term) term {
		return leaky(x, x, slope)
	}).as(prim.LeakyReLU)
	leakyReLUGradient = define("LeakyReLUGrad", 2, leaky).as(prim.LeakyReLUGrad)
)

// ELU returns t where it is positive and alpha·(eᵗ - 1) elsewhere.
func (t *Tensor) ELU(alpha float64) *Tensor { return elu.with(1, alpha, 1).of(t, eluGradient) }

// SELU is ELU with the alpha and the scale that keep a mean of zero and a variance of one.
func (t *Tensor) SELU() *Tensor {
	const alpha, scale = 1.6732632423543772848170429916717, 1.0507009873554804934193349852946
	return elu.with(scale, alpha*scale, 1).of(t, eluGradient)
}

// CELU returns t where it is positive and alpha·(exp(t/alpha) - 1) elsewhere. PyTorch's default
// alpha is 1.
func (t *Tensor) CELU(alpha float64) *Tensor {
	if alpha == 0 {
		t.failf("alpha must not be zero")
	}
	return elu.with(1, alpha, 1/alpha).of(t, eluGradient)
}

var (
	elu = define("ELU", 1, func(x, slope, depth, rate term) term {
		return x.Gt(constant(0)).Choose(x.Mul(slope), x.Mul(rate).Map(prim.Expm1).Mul(depth))
	})
	eluGradient = define("ELUGrad", 2, func(g, x, slope, depth, rate term) term {
		zero := constant(0)
		positive := x.Gt(zero)
		decay := positive.Choose(zero, x).Mul(rate).Exp()
		return g.Mul(positive.Choose(slope, decay.Mul(depth).Mul(rate)))
	})
)

// Softplus returns log(1 + exp(beta·t))/beta, or just t where beta·t exceeds
// threshold. PyTorch's defaults are 1 and 20.
func (t *Tensor) Softplus(beta, threshold float64) *Tensor {
	return softplus.with(beta, threshold).of(t, softplusGradient)
}

var (
	softplus = define("Softplus", 1, func(x, beta, threshold term) term {
		z := x.Mul(beta)
		return z.Gt(threshold).Choose(x, z.Map(prim.ReLU).Add(logOfOnePlusDecay(z)).Div(beta))
	})
	softplusGradient = define("SoftplusGrad", 2, func(g, x, beta, threshold term) term {
		z := x.Mul(beta)
		return z.Gt(threshold).Choose(g, g.Mul(z.Sigmoid()))
	})
)

// LogSigmoid returns log(Sigmoid(t)), without overflow.
func (t *Tensor) LogSigmoid() *Tensor { return logSigmoid.of(t, logSigmoidGradient) }

var (
	logSigmoid = define("LogSigmoid", 1, func(x term) term {
		return x.With(prim.Minimum, constant(0)).Sub(logOfOnePlusDecay(x))
	})
	logSigmoidGradient = define("LogSigmoidGrad", 2, func(g, x term) term {
		return g.Mul(x.Neg().Sigmoid())
	})
)

// Mish returns t·Tanh(Softplus(t)).
func (t *Tensor) Mish() *Tensor { return mish.of(t, mishGradient) }

// mishGate returns tanh(softplus x), which is n/(n + 2) for n = eˣ·(eˣ + 2), and x times its
// slope. From x = 21 on they are one and zero to the last bit.
func mishGate(x term) (gate, xSlope term) {
	x = x.With(prim.Minimum, constant(21))
	e := x.Exp()
	n := e.Mul(e.AddScalar(2))
	divisor := n.AddScalar(2)
	return n.Div(divisor), x.Mul(n.Sub(e).Div(divisor)).MulScalar(4).Div(divisor)
}

var (
	mish = define("Mish", 1, func(x term) term {
		gate, _ := mishGate(x)
		return x.Mul(gate)
	})
	mishGradient = define("MishGrad", 2, func(g, x term) term {
		gate, xSlope := mishGate(x)
		return g.Mul(gate.Add(xSlope))
	})
)

// Softsign returns t/(1 + |t|).
func (t *Tensor) Softsign() *Tensor {
	return softsign.of(t.To(t.DType().orFloat()), softsignGradient)
}

var (
	softsign         = define("Softsign", 1, func(x term) term { return x.Div(x.Abs().AddScalar(1)) })
	softsignGradient = define("SoftsignGrad", 2, func(g, x term) term {
		return g.Div(x.Abs().AddScalar(1).Square())
	})
)

// Hardtanh is Clamp for bounds that are in order. PyTorch's defaults are -1 and 1.
func (t *Tensor) Hardtanh(low, high float64) *Tensor {
	if !(low <= high) {
		t.failf("the bounds %v and %v are not in order", low, high)
	}
	return t.Clamp(low, high)
}

// Hardsigmoid returns t/6 + ½, limited to [0, 1].
func (t *Tensor) Hardsigmoid() *Tensor { return hardsigmoid.of(t, hardsigmoidGradient) }

// Hardswish returns t·Hardsigmoid(t).
func (t *Tensor) Hardswish() *Tensor { return hardswish.of(t, hardswishGradient) }

func hardGate(x term) term {
	return x.Bounded(constant(3), constant(0), constant(6), constant(1./6))
}

var (
	hardsigmoid         = define("Hardsigmoid", 1, hardGate)
	hardsigmoidGradient = define("HardsigmoidGrad", 2, func(g, x term) term {
		return x.Abs().Lt(constant(3)).Choose(g.MulScalar(1./6), constant(0))
	})
	hardswish         = define("Hardswish", 1, func(x term) term { return x.Mul(hardGate(x)) })
	hardswishGradient = define("HardswishGrad", 2, func(g, x term) term {
		rising := x.Lt(constant(3)).Choose(g.Mul(x.MulScalar(1./3).AddScalar(0.5)), g)
		return x.Le(constant(-3)).Choose(constant(0), rising)
	}).as(prim.HardswishGrad)
)

// GLU returns a·Sigmoid(b), where a and b are the halves of t along dim.
func (t *Tensor) GLU(dim int) *Tensor {
	t.needFloat()
	axis, size := t.sizedAxis(dim)
	if size%2 != 0 {
		t.failf("dimension %d needs an even size", dim)
	}
	halves := func(x *Tensor) (a, b *Tensor) {
		return x.Narrow(axis, 0, size/2), x.Narrow(axis, size/2, size/2)
	}
	a, b := halves(t.Detach())
	return gated.values(t.DType(), t.DType(), a, b).finishWith("GLU", attributes{ints("dim", axis)},
		wrt(t, func(g *Tensor, s saved) *Tensor {
			a, b := halves(s[0])
			return Cat(axis, gated.rule(g, saved{b}), gateGradient.rule(g, saved{b, a}))
		}, t))
}

var (
	gated        = define("Gated", 2, func(a, b term) term { return a.Mul(b.Sigmoid()) })
	gateGradient = define("GateGrad", 3, func(g, b, a term) term {
		gate := b.Sigmoid()
		return g.Mul(a).Mul(gate.Mul(gate.OneMinus()))
	})
)
