package ops

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// rescaled returns the sums of a product as floats, by the scales of its two operands.
func rescaled(sums, scaleA, scaleB *tensor.Tensor) *tensor.Tensor {
	rows := alongOrWhole(-2, 0)(widened(scaleA), sums)
	columns := alongOrWhole(-1, 0)(widened(scaleB), sums)
	return sums.To(tensor.Float32).Mul(rows.Mul(columns)).To(scaleA.DType())
}

// dynamicProduct quantizes the floats a before it multiplies them.
func dynamicProduct(a, b, scaleB, zeroB *tensor.Tensor) *tensor.Tensor {
	steps, scale, zero := dynamicallyQuantized(a)
	return rescaled(integerProduct(steps, b, zero, zeroB), scale, scaleB)
}

func dynamicQuantizeMatMul(n node) run {
	n.Fixed(2)
	return func(c call) {
		c.Return(plus(dynamicProduct(c.In(0), c.In(1), c.In(2), c.Optional(3)), c.Optional(4)))
	}
}

func matMulIntegerToFloat(n node) run {
	n.Fixed(2, 3)
	return func(c call) {
		sums := integerProduct(c.In(0), c.In(1), c.Optional(4), c.Optional(5))
		c.Return(plus(rescaled(sums, c.In(2), c.In(3)), c.Optional(6)))
	}
}

func dynamicQuantizeLSTM(n node) run {
	n.Fixed(8, 10)
	r := lstmOf(n)
	r.fused = false
	r.weights = func(c call, input, direction int) projection {
		of := func(i int) *tensor.Tensor { return c.In(i).Select(0, direction) }
		scale := 8 + 2*(input-1)
		weight := centred(of(input), of(scale+1), -1, tensor.Float64) // once, not at each step
		return func(x, bias *tensor.Tensor) *tensor.Tensor {
			return plus(dynamicProduct(x, weight, of(scale), nil), bias)
		}
	}
	return r.op(n)
}

func qGemm(n node) run {
	n.Fixed(1, 4, 7)
	alpha, transposeA := n.Float("alpha", 1), n.Flag("transA", false)
	transposeB := n.Flag("transB", false)
	return func(c call) {
		a, b := transposedIf(transposeA, c.In(0)), transposedIf(transposeB, c.In(3))
		sums := plus(integerProduct(a, b, c.In(2), c.In(5)), c.Optional(6))
		y := rescaled(sums, scaled(c.In(1), alpha), c.In(4))
		if c.Optional(7) != nil {
			y = quantizedBy(c, y, 7, a.DType())
		}
		c.Return(y)
	}
}

// floatsOf returns an input as floats, by the scale and the zero point that follow it.
func floatsOf(c call, input int) *tensor.Tensor {
	steps := centred(c.In(input), c.Optional(input+2), 0, tensor.Float32)
	return steps.Mul(c.In(input + 1).Reshape())
}

// quantizedBy is the opposite of floatsOf, with the scale at the given input.
func quantizedBy(c call, y *tensor.Tensor, scale int, dtype tensor.DType) *tensor.Tensor {
	return quantized(y, c.In(scale).Reshape(), alongOrWhole(0, 0)(c.Optional(scale+1), y), dtype)
}

// qLinear is an op of one input that is computed in floats and quantized again.
func qLinear(build func(n node) activation) engine.Op {
	return func(n node) run {
		n.Fixed(1, 3)
		fn := build(n)
		return func(c call) { c.Return(quantizedBy(c, fn(floatsOf(c, 0)), 3, c.In(0).DType())) }
	}
}

func qLinearPair(fn func(a, b *tensor.Tensor) *tensor.Tensor) engine.Op {
	return func(n node) run {
		n.Fixed(1, 4, 6)
		return func(c call) {
			c.Return(quantizedBy(c, fn(floatsOf(c, 0), floatsOf(c, 3)), 6, c.In(0).DType()))
		}
	}
}

func qLinearWhere(n node) run {
	n.Fixed(2, 5, 7)
	return func(c call) {
		c.Return(quantizedBy(c, tensor.Where(c.In(0), floatsOf(c, 1), floatsOf(c, 4)), 7, c.In(1).DType()))
	}
}

func qLinearConcat(n node) run {
	n.Need("axis")
	axis, inputs := n.Int("axis", 0), n.Inputs()
	n.Fixed(upTo(inputs)...)
	return func(c call) {
		var parts []*tensor.Tensor
		for i := 2; i < inputs; i += 3 {
			parts = append(parts, floatsOf(c, i))
		}
		c.Return(quantizedBy(c, tensor.Cat(axis, parts...), 0, c.In(2).DType()))
	}
}

func softmaxOfOpset(n node) activation {
	n.Need("opset")
	axis, flattens := n.Int("axis", -1), n.Int("opset", 0) < 13
	return func(x *tensor.Tensor) *tensor.Tensor {
		if flattens {
			return x.Flatten(axis, -1).Softmax(-1).Reshape(x.Shape()...)
		}
		return x.Softmax(axis)
	}
}

// inEitherLayout lets a pool have its channels last.
func inEitherLayout(build func(n node) activation) func(n node) activation {
	return func(n node) activation {
		pool := build(n)
		if !n.Flag("channels_last", false) {
			return pool
		}
		return func(x *tensor.Tensor) *tensor.Tensor {
			return pool(x.MoveDim(-1, 1)).MoveDim(1, -1)
		}
	}
}

func globalAverage(node) activation {
	return func(x *tensor.Tensor) *tensor.Tensor { return x.MeanKeep(upTo(x.Rank())[2:]...) }
}

// A packing is how weights lie in bytes, the first in the lowest bits. Each block of them along
// the last axis has a scale and a zero point.
type packing struct{ bits, block int }

func packingOf(n node) packing {
	p := packing{n.Int("bits", 4), n.Int("block_size", 128)}
	if !slices.Contains([]int{2, 4, 8}, p.bits) || p.block < 1 {
		n.Refuse("it is supported with 2, 4 or 8 bits, and a positive block_size")
	}
	return p
}

func (p packing) unpacked(bytes *tensor.Tensor) *tensor.Tensor {
	if bytes.DType() != tensor.Uint8 {
		engine.Failf("packed weights must be uint8, not %v", bytes.DType())
	}
	shifts := bytes.Factory().Arange(0, 8, float64(p.bits))
	lowest := bytes.Factory().Full(float64(int(1)<<p.bits - 1))
	return bytes.Unsqueeze(-1).BitwiseRightShift(shifts).BitwiseAnd(lowest).Flatten(-2, -1)
}

// decoded returns floats [..., width] for scales [..., blocks]. zeros may be nil or packed.
func (p packing) decoded(bytes, scales, zeros *tensor.Tensor, width int) *tensor.Tensor {
	blocks, codes := scales.Size(-1), p.unpacked(bytes)
	switch {
	case zeros == nil:
		zeros = scales.FullLike(float64(int(1) << (p.bits - 1)))
	case !zeros.DType().IsFloat():
		zeros = p.unpacked(zeros).Narrow(-1, 0, blocks)
	}
	codes = padded(codes, codes.Rank()-1, 0, blocks*p.block-codes.Size(-1), 0)
	codes = codes.Unflatten(-1, blocks, p.block)
	steps := codes.To(scales.DType()).Sub(zeros.To(scales.DType()).Unsqueeze(-1))
	return steps.Mul(scales.Unsqueeze(-1)).Flatten(-2, -1).Narrow(-1, 0, width)
}

func matMulNBits(n node) run {
	n.Need("K", "N", "block_size")
	n.Ignore("accuracy_level") // it allows less precision, and does not ask for it
	only(n, "weight_prepacked", 0)
	if n.Fixed(2, 3); n.HasInput(4) {
		n.Refuse("the input g_idx is not supported")
	}
	p, width, outputs := packingOf(n), n.Int("K", 0), n.Int("N", 0)
	return func(c call) {
		zeros := c.Optional(3)
		if zeros != nil {
			zeros = zeros.Reshape(outputs, -1)
		}
		bytes, scales := c.In(1).Reshape(outputs, -1), c.In(2).Reshape(outputs, -1)
		weight := p.decoded(bytes, scales, zeros, width)
		c.Return(c.In(0).Linear(weight, c.Optional(5)))
	}
}

// gatherBlockQuantized looks up rows of a packed embedding.
func gatherBlockQuantized(n node) run {
	only(n, "gather_axis", 0)
	n.Fixed(2)
	p, axis := packingOf(n), n.Int("quantize_axis", 1)
	return func(c call) {
		table, ids, zeros := c.In(0), c.In(1).To(tensor.Int64), c.Optional(3)
		if axisIn(table.Rank(), axis) != table.Rank()-1 {
			engine.Failf("the blocks must lie along the last axis")
		}
		if zeros != nil {
			zeros = zeros.Index(ids)
		}
		c.Return(p.decoded(table.Index(ids), c.In(2).Index(ids), zeros, table.Size(-1)*8/p.bits))
	}
}

func init() {
	sigmoid := func(node) activation { return (*tensor.Tensor).Sigmoid }
	define(microsoft+"DynamicQuantizeMatMul", 0, 5, 1, dynamicQuantizeMatMul)
	define(microsoft+"MatMulIntegerToFloat", 0, 7, 1, matMulIntegerToFloat)
	define(microsoft+"DynamicQuantizeLSTM", 0, 12, 3, dynamicQuantizeLSTM)
	define(microsoft+"QGemm", 0, 9, 1, qGemm)
	define(microsoft+"QLinearAdd", 0, 8, 1, qLinearPair((*tensor.Tensor).Add))
	define(microsoft+"QLinearMul", 0, 8, 1, qLinearPair((*tensor.Tensor).Mul))
	define(microsoft+"QLinearSigmoid", 0, 5, 1, qLinear(sigmoid))
	define(microsoft+"QLinearLeakyRelu", 0, 5, 1,
		qLinear(withAlpha(0.01, (*tensor.Tensor).LeakyReLU)))
	define(microsoft+"QLinearSoftmax", 0, 5, 1, qLinear(softmaxOfOpset))
	define(microsoft+"QLinearAveragePool", 0, 5, 1, qLinear(inEitherLayout(averagePool)))
	define(microsoft+"QLinearGlobalAveragePool", 0, 5, 1, qLinear(inEitherLayout(globalAverage)))
	define(microsoft+"QLinearWhere", 0, 9, 1, qLinearWhere)
	define(microsoft+"QLinearConcat", 0, many, 1, qLinearConcat)
	define(microsoft+"MatMulNBits", 0, 6, 1, matMulNBits)
	define(microsoft+"GatherBlockQuantized", 0, 4, 1, gatherBlockQuantized)
}
