package ops

import (
	"math"
	"slices"

	"github.com/strut/strut/tensor"
)

// saturate converts whole numbers to an integer dtype, and those beyond its range to its ends.
func saturate(x *tensor.Tensor, dtype tensor.DType) *tensor.Tensor {
	zero := tensor.Factory{DType: dtype}.Zeros()
	end := func(sign int) float64 {
		return tensor.ToSlice[float64](saturated(zero, math.Inf(sign)))[0]
	}
	return x.Clamp(end(-1), end(1)).To(dtype)
}

// A spreader shapes a scale or a zero point, which may be nil, so that it broadcasts over x.
type spreader = func(setting, x *tensor.Tensor) *tensor.Tensor

// alongOrWhole is the spreader for one value, or one for each place or block along an axis.
func alongOrWhole(axis, block int) spreader {
	return func(setting, x *tensor.Tensor) *tensor.Tensor {
		switch {
		case setting == nil:
			return x.Factory().Zeros()
		case setting.Numel() == 1:
			return setting.Reshape()
		case block > 0:
			size := x.Size(axis)
			return setting.RepeatInterleave(axis, min(block, size)).Narrow(axis, 0, size)
		case setting.Rank() > 1:
			return setting
		}
		shape := slices.Repeat([]int{1}, x.Rank())
		shape[axisIn(x.Rank(), axis)] = setting.Numel()
		return setting.Reshape(shape...)
	}
}

func quantized(x, scale, zero *tensor.Tensor, dtype tensor.DType) *tensor.Tensor {
	return saturate(widened(x.Div(scale)).Round().Add(zero), dtype)
}

// centred returns the integers x less their zero point, in dtype.
func centred(x, zero *tensor.Tensor, axis int, dtype tensor.DType) *tensor.Tensor {
	if zero == nil {
		return x.To(dtype)
	}
	return x.To(dtype).Sub(alongOrWhole(axis, 0)(zero, x).To(dtype))
}

func quantizeLinear(n node) run {
	n.Ignore("saturate") // it is for floats of 8 bits
	n.Fixed(1)
	spread := alongOrWhole(n.Int("axis", 1), n.Int("block_size", 0))
	precision, hasPrecision := n.DType("precision")
	output, hasOutput := n.DType("output_dtype")
	if !hasOutput {
		output = tensor.Uint8
	}
	return func(c call) {
		x, scale, dtype := c.In(0), c.In(1), output
		if zero := c.Optional(2); zero != nil {
			dtype = zero.DType()
		}
		if hasPrecision {
			scale = scale.To(precision)
		}
		c.Return(quantized(x.To(scale.DType()), spread(scale, x), spread(c.Optional(2), x), dtype))
	}
}

func dequantizeLinear(n node) run {
	n.Fixed(1)
	spread := alongOrWhole(n.Int("axis", 1), n.Int("block_size", 0))
	output, hasOutput := n.DType("output_dtype")
	return func(c call) {
		x, scale, dtype := c.In(0), c.In(1), c.In(1).DType()
		if hasOutput {
			dtype = output
		}
		steps := x.To(tensor.Float32).Sub(spread(c.Optional(2), x))
		c.Return(steps.Mul(spread(widened(scale), x)).To(dtype))
	}
}

// dynamicallyQuantized spreads 256 steps over the range of x, which is widened to hold zero.
func dynamicallyQuantized(x *tensor.Tensor) (steps, scale, zero *tensor.Tensor) {
	all := x.Detach()
	if x.Numel() == 0 {
		all = x.Factory().Zeros()
	}
	low, high := all.Amin().ClampMax(0), all.Amax().ClampMin(0)
	scale = high.Sub(low).Div(low.Factory().Full(255))
	scale = scale.MaskedFill(scale.EqScalar(0), 1)
	zero = saturate(low.Neg().Div(scale).Round(), tensor.Uint8)
	return quantized(x, scale, zero, tensor.Uint8), scale, zero
}

// integerProduct computes in float64, which holds the sums exactly and has fast kernels.
func integerProduct(a, b, zeroA, zeroB *tensor.Tensor) *tensor.Tensor {
	a, b = centred(a, zeroA, -2, tensor.Float64), centred(b, zeroB, -1, tensor.Float64)
	return a.MatMul(b).To(tensor.Int32)
}

func qLinearMatMul(n node) run {
	n.Fixed(1, 4, 6)
	return func(c call) {
		sums := integerProduct(c.In(0), c.In(3), c.In(2), c.In(5))
		rows := alongOrWhole(-2, 0)(widened(c.In(1)), sums)
		columns := alongOrWhole(-1, 0)(widened(c.In(4)), sums)
		c.Return(requantized(c, sums, rows.Mul(columns)))
	}
}

// requantized returns sums of the given scale in the scale and zero point of inputs 6 and 7.
func requantized(c call, sums, scale *tensor.Tensor) *tensor.Tensor {
	steps := sums.To(tensor.Float32).Mul(scale.Div(widened(c.In(6)))).Round()
	return saturate(steps.Add(c.In(7)), c.In(7).DType())
}

// integerConvolverOf computes in float64, which holds the sums exactly.
func integerConvolverOf(n node) func(x, weight, zeroX, zeroWeight *tensor.Tensor) *tensor.Tensor {
	convolve := convolverOf(n)
	return func(x, weight, zeroX, zeroWeight *tensor.Tensor) *tensor.Tensor {
		x = centred(x, zeroX, 1, tensor.Float64)
		weight = centred(weight, zeroWeight, 0, tensor.Float64)
		return convolve(x, weight, nil).To(tensor.Int32)
	}
}

func convInteger(n node) run {
	convolve := integerConvolverOf(n)
	return func(c call) { c.Return(convolve(c.In(0), c.In(1), c.Optional(2), c.Optional(3))) }
}

func qLinearConv(n node) run {
	convolve := integerConvolverOf(n)
	n.Fixed(1, 4, 6)
	return func(c call) {
		sums := convolve(c.In(0), c.In(3), c.In(2), c.In(5))
		if bias := c.Optional(8); bias != nil {
			sums = sums.Add(perChannel(bias, sums))
		}
		c.Return(requantized(c, sums, perChannel(c.In(4), sums).Mul(c.In(1))))
	}
}

func init() {
	define("QuantizeLinear", 10, 3, 1, quantizeLinear)
	define("DequantizeLinear", 10, 3, 1, dequantizeLinear)
	define(microsoft+"QuantizeLinear", 0, 3, 1, quantizeLinear)
	define(microsoft+"DequantizeLinear", 0, 3, 1, dequantizeLinear)
	define("DynamicQuantizeLinear", 11, 1, 3, plain(func(c call) {
		c.Return(dynamicallyQuantized(c.In(0)))
	}))
	define("MatMulInteger", 10, 4, 1, plain(func(c call) {
		c.Return(integerProduct(c.In(0), c.In(1), c.Optional(2), c.Optional(3)))
	}))
	define("QLinearMatMul", 10, 8, 1, qLinearMatMul)
	define("ConvInteger", 10, 4, 1, convInteger)
	define("QLinearConv", 10, 9, 1, qLinearConv)
}
