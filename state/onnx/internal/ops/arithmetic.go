package ops

import (
	"math"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// variadic joins any number of inputs, two at a time.
func variadic(fn func(a, b *tensor.Tensor) *tensor.Tensor) engine.Op {
	return func(node) run { return func(c call) { c.Return(joinAll(c, fn)) } }
}

func joinAll(c call, fn func(a, b *tensor.Tensor) *tensor.Tensor) *tensor.Tensor {
	joined := c.In(0)
	for _, x := range c.From(1) {
		joined = fn(joined, x)
	}
	return joined
}

func mean(node) run {
	return func(c call) {
		c.Return(joinAll(c, (*tensor.Tensor).Add).DivScalar(float64(len(c.From(0)))))
	}
}

// keepingDType is for an op that takes integers too, where Strut's would give floats.
func keepingDType(fn func(x *tensor.Tensor) *tensor.Tensor) engine.Op {
	return unary(func(x *tensor.Tensor) *tensor.Tensor { return fn(x).To(x.DType()) })
}

// divide rounds the quotient of integers toward zero.
func divide(a, b *tensor.Tensor) *tensor.Tensor {
	if a.DType().IsFloat() {
		return a.Div(b)
	}
	return a.Sub(a.Fmod(b)).FloorDivide(b)
}

func modulo(n node) run {
	if n.Flag("fmod", false) {
		return binary((*tensor.Tensor).Fmod)(n)
	}
	return binary((*tensor.Tensor).Remainder)(n)
}

func power(n node) run {
	n.Fixed(1)
	return func(c call) {
		base, exponent := c.In(0), c.In(1)
		switch dtype := base.DType(); {
		case dtype.IsFloat() && exponent.Rank() == 0 && !exponent.RequiresGrad():
			c.Return(base.PowScalar(c.Setting(1).Item()))
		case dtype.IsFloat() != exponent.DType().IsFloat():
			c.Return(base.To(tensor.Float64).Pow(exponent.To(tensor.Float64)).To(dtype))
		default:
			c.Return(base.Pow(exponent).To(dtype))
		}
	}
}

func clip(n node) run {
	if n.Opset < 11 {
		low, high := n.Float("min", -math.MaxFloat32), n.Float("max", math.MaxFloat32)
		return func(c call) { c.Return(c.In(0).ClampMin(low).ClampMax(high)) }
	}
	n.Fixed(1, 2)
	return func(c call) {
		x, low, high := c.In(0), c.Optional(1), c.Optional(2)
		if x.DType().IsFloat() && low != nil && high != nil && !low.RequiresGrad() && !high.RequiresGrad() {
			most := c.Setting(2).Item()
			c.Return(x.Clamp(min(c.Setting(1).Item(), most), most))
			return
		}
		if low != nil {
			x = x.Maximum(low)
		}
		if high != nil {
			x = x.Minimum(high)
		}
		c.Return(x)
	}
}

func init() {
	for name, fn := range map[string]func(*tensor.Tensor) *tensor.Tensor{
		"Abs": (*tensor.Tensor).Abs, "Neg": (*tensor.Tensor).Neg, "Sign": (*tensor.Tensor).Sign,
		"Ceil": (*tensor.Tensor).Ceil, "Floor": (*tensor.Tensor).Floor,
		"Round": (*tensor.Tensor).Round,
		"Sqrt":  (*tensor.Tensor).Sqrt, "Reciprocal": (*tensor.Tensor).Reciprocal,
		"Exp": (*tensor.Tensor).Exp, "Expm1": (*tensor.Tensor).Expm1,
		"Log": (*tensor.Tensor).Log, "Log1p": (*tensor.Tensor).Log1p, "Erf": (*tensor.Tensor).Erf,
		"Sin": (*tensor.Tensor).Sin, "Cos": (*tensor.Tensor).Cos, "Tan": (*tensor.Tensor).Tan,
		"Asin": (*tensor.Tensor).Asin, "Acos": (*tensor.Tensor).Acos, "Atan": (*tensor.Tensor).Atan,
		"Sinh": (*tensor.Tensor).Sinh, "Cosh": (*tensor.Tensor).Cosh, "Tanh": (*tensor.Tensor).Tanh,
		"Asinh": (*tensor.Tensor).Asinh, "Acosh": (*tensor.Tensor).Acosh,
		"Atanh": (*tensor.Tensor).Atanh,
	} {
		define(name, 1, 1, 1, keepingDType(fn))
	}
	define("Add", 7, 2, 1, binary((*tensor.Tensor).Add))
	define("Sub", 7, 2, 1, binary((*tensor.Tensor).Sub))
	define("Mul", 7, 2, 1, binary((*tensor.Tensor).Mul))
	define("Div", 7, 2, 1, binary(divide))
	define("Mod", 10, 2, 1, modulo)
	define("Pow", 7, 2, 1, power)
	define("Clip", 6, 3, 1, clip)
	define("Sum", 6, many, 1, variadic((*tensor.Tensor).Add))
	define("Max", 6, many, 1, variadic((*tensor.Tensor).Maximum))
	define("Min", 6, many, 1, variadic((*tensor.Tensor).Minimum))
	define("Mean", 6, many, 1, mean)
}
