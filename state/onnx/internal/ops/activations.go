package ops

import (
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

type activation = func(x *tensor.Tensor) *tensor.Tensor

// activating is the op of an activation that has attributes.
func activating(build func(n node) activation) engine.Op {
	return func(n node) run { return unary(build(n))(n) }
}

// gating multiplies the second input by an activation of the first.
func gating(build func(n node) activation) engine.Op {
	return func(n node) run {
		activate := build(n)
		return func(c call) {
			c.Return(activate(widened(c.In(0))).Mul(c.In(1)).To(c.In(0).DType()))
		}
	}
}

// widened returns 16-bit floats as float32, so that an op of several steps rounds once.
func widened(x *tensor.Tensor) *tensor.Tensor {
	if x.DType() == tensor.Float16 || x.DType() == tensor.BFloat16 {
		return x.To(tensor.Float32)
	}
	return x
}

// withAlpha is an activation whose one attribute is alpha.
func withAlpha(
	otherwise float32, fn func(x *tensor.Tensor, alpha float64) *tensor.Tensor,
) func(node) activation {
	return func(n node) activation {
		alpha := n.Float("alpha", otherwise)
		return func(x *tensor.Tensor) *tensor.Tensor { return fn(x, alpha) }
	}
}

func gelu(n node) activation {
	return engine.Choice(n, "approximate", "none",
		map[string]activation{"none": (*tensor.Tensor).GELU, "tanh": (*tensor.Tensor).GELUTanh})
}

func swish(x *tensor.Tensor, alpha float64) *tensor.Tensor {
	if alpha == 1 {
		return x.SiLU()
	}
	return x.Mul(widened(x).MulScalar(alpha).Sigmoid()).To(x.DType())
}

func thresholded(x *tensor.Tensor, alpha float64) *tensor.Tensor {
	return x.MaskedFill(x.GtScalar(alpha).LogicalNot(), 0)
}

func selu(n node) activation {
	alpha := n.Float("alpha", 1.67326319217681884765625)
	gamma := n.Float("gamma", 1.05070102214813232421875)
	return func(x *tensor.Tensor) *tensor.Tensor { return x.ELU(alpha).MulScalar(gamma) }
}

func hardSigmoid(n node) activation {
	alpha, beta := n.Float("alpha", 0.2), n.Float("beta", 0.5)
	return func(x *tensor.Tensor) *tensor.Tensor {
		return x.MulScalar(alpha).AddScalar(beta).Clamp(0, 1)
	}
}

func shrink(n node) activation {
	bias, lambda := n.Float("bias", 0), n.Float("lambd", 0.5)
	return func(x *tensor.Tensor) *tensor.Tensor {
		above := x.SubScalar(bias).MaskedFill(x.GtScalar(lambda).LogicalNot(), 0)
		return tensor.Where(x.LtScalar(-lambda), x.AddScalar(bias), above).To(x.DType())
	}
}

func softplus(x *tensor.Tensor) *tensor.Tensor { return x.Softplus(1, 40) }

func prelu(x, slope *tensor.Tensor) *tensor.Tensor {
	return tensor.Where(x.GtScalar(0), x, x.Mul(slope))
}

// alongAxis is an op such as Softmax. Before opset 13 it took all dimensions from its axis on
// as one.
func alongAxis(fn func(x *tensor.Tensor, axis int) *tensor.Tensor) engine.Op {
	return func(n node) run {
		if n.Opset >= 13 {
			axis := n.Int("axis", -1)
			return func(c call) { c.Return(fn(c.In(0), axis)) }
		}
		axis := n.Int("axis", 1)
		return func(c call) {
			c.Return(fn(c.In(0).Flatten(axis, -1), -1).Reshape(c.In(0).Shape()...))
		}
	}
}

// softmax rounds each step of float16, as the op's definition does.
func softmax(n node) run {
	refuseBFloat16(n)
	return alongAxis(func(x *tensor.Tensor, axis int) *tensor.Tensor {
		const mostFloat16 = 65504 // the sum of a longer row might overflow
		if x.DType() != tensor.Float16 || x.Numel() == 0 || x.Size(axis) > mostFloat16 {
			return x.Softmax(axis)
		}
		powers := x.Sub(x.Detach().AmaxKeep(axis)).Exp()
		return powers.Div(powers.SumKeep(axis))
	})(n)
}

// refuseBFloat16 is for an op with a softmax. ONNX's reference adds the powers one by one in
// bfloat16, which loses all after the first few hundred, and no sound sum gives its results.
func refuseBFloat16(n node) {
	if n.InputIs(0, tensor.BFloat16) {
		n.Refuse("a softmax in the dtype bfloat16 is not supported; compute it in float32")
	}
}

// logSoftmax computes in float64, so that a probability near 1 does not get the logarithm 0.
func logSoftmax(x *tensor.Tensor, axis int) *tensor.Tensor {
	return x.To(tensor.Float64).LogSoftmax(axis).To(x.DType())
}

func hardmax(x *tensor.Tensor, axis int) *tensor.Tensor {
	if x.Numel() == 0 {
		return x
	}
	return x.ArgMax(axis).OneHot(x.Size(axis)).MoveDim(-1, axis).To(x.DType())
}

func init() {
	define("Relu", 6, 1, 1, unary((*tensor.Tensor).ReLU))
	define("Sigmoid", 6, 1, 1, unary((*tensor.Tensor).Sigmoid))
	define("HardSwish", 14, 1, 1, unary((*tensor.Tensor).Hardswish))
	define("Mish", 18, 1, 1, unary((*tensor.Tensor).Mish))
	define("Softsign", 1, 1, 1, unary((*tensor.Tensor).Softsign))
	define("Softplus", 1, 1, 1, unary(softplus))
	define("PRelu", 7, 2, 1, binary(prelu))
	define("LeakyRelu", 6, 1, 1, activating(withAlpha(0.01, (*tensor.Tensor).LeakyReLU)))
	define("Elu", 6, 1, 1, activating(withAlpha(1, (*tensor.Tensor).ELU)))
	define("Celu", 12, 1, 1, activating(withAlpha(1, (*tensor.Tensor).CELU)))
	define("ThresholdedRelu", 10, 1, 1, activating(withAlpha(1, thresholded)))
	define("Swish", 24, 1, 1, activating(withAlpha(1, swish)))
	define("Gelu", 20, 1, 1, activating(gelu))
	define("Selu", 6, 1, 1, activating(selu))
	define("HardSigmoid", 6, 1, 1, activating(hardSigmoid))
	define("Shrink", 9, 1, 1, activating(shrink))
	define("SwiGLU", 28, 2, 1, gating(withAlpha(1, swish)))
	define("GeGLU", 29, 2, 1, gating(gelu))
	define("Softmax", 1, 1, 1, softmax)
	define("LogSoftmax", 1, 1, 1, alongAxis(logSoftmax))
	define("Hardmax", 1, 1, 1, alongAxis(hardmax))
}
