package tensor

import "github.com/strut/strut/internal/prim"

// embeddingEncoded gathers rows as bytes, and decodes only those.
func (t *Tensor) embeddingEncoded(ids *Tensor) *Tensor {
	index, table := ids.asIndex().Reshape(ids.Numel(), 1), t.core().Blocks()
	rows := result(Uint8, prim.RowMajor(ids.Numel(), table.Shape[1]), t, index)
	defer release(rows)
	positions := index.operandAs(Int64, rows.shape())
	check(t.backend().Gather(rows.operand(), table.View, positions, 0), t, ids)
	out := result(Float32, rowMajor(append(ids.Shape(), t.Size(1))), t, index)
	decode(out, prim.Blocks{View: rows.operand(), Encoding: t.Encoding()})
	return out.convertedOnce(t.DType()).finish("Embedding", untrainable(t), from(ids))
}

// linearEncoded is Linear for a quantized weight, which mixed precision leaves as it is.
func (t *Tensor) linearEncoded(weight, bias *Tensor) *Tensor {
	t = t.MarkedLike(weight)
	lower(&t, &bias)
	if _, mixed := meet(t, weight, bias).Precision(); !mixed && t.DType() != weight.DType() {
		failf([]*Tensor{t, weight, bias}, "the operands need one floating-point dtype; "+
			"convert with To, or a model with module.To")
	}
	rows, _, features := t.linearSizes(weight, bias)
	m := multiplierOf(t, weight, bias)
	kernel, ok := t.backend().(prim.BlockMultiplier)
	if !ok || t.DType() == Float64 || !kernel.MultipliesBlocks(weight.Encoding(), rows) {
		return m.linearDecoded(t, weight, bias)
	}
	out := result(Float32, rowMajor(t.shapeWith(t.Rank()-1, features)), t, weight, bias)
	kernel.LinearBlocks(out.operand(), t.wide().contiguousOperand(), weight.core().Blocks(),
		bias.wide().contiguousOperand())
	return m.finishLinearEncoded(out.convertedOnce(t.DType()), t, weight, bias)
}

func (m multiplier) finishLinearEncoded(out, input, weight, bias *Tensor) *Tensor {
	return out.finish("Linear",
		wrt(input, func(g *Tensor, s saved) *Tensor { return m.timesDecoded(g, s[0]) }, weight),
		untrainable(weight), wrt(bias, passOn))
}

// linearDecoded is Linear in floating point, by slabs of the quantized weight.
func (m multiplier) linearDecoded(t, weight, bias *Tensor) *Tensor {
	rows, in, features := t.linearSizes(weight, bias)
	out := result(t.DType(), rowMajor(t.shapeWith(t.Rank()-1, features)), t, weight, bias)
	x := t.operandShaped(t.layout(), 1, rows, in)
	weight.eachSlab(t.DType(), func(first int, slab prim.View) {
		count, b := slab.Shape[1], bias.operand()
		if b.Present() {
			b = b.With(prim.LayoutOf([]int{count}, b.Strides, b.Offset+first*b.Strides[0]))
		}
		y := columnRange(out.operandShaped(out.layout(), 1, rows, features), first, count)
		m.backend(t).MatMul(y, x, prim.Transposed(slab), b, prim.Overwrite)
	})
	return m.finishLinearEncoded(out, t, weight, bias)
}

// timesDecoded returns t·weight for t [..., out] and a quantized weight [out, in].
func (m multiplier) timesDecoded(t, weight *Tensor) *Tensor {
	wide := t.wide() // the slabs add up without rounding
	rows, features, in := product(t.shape()[:t.Rank()-1]), weight.Size(0), weight.Size(1)
	out := result(wide.DType(), rowMajor(t.shapeWith(t.Rank()-1, in)), t, weight)
	sums := out.operandShaped(out.layout(), 1, rows, in)
	g := wide.operandShaped(wide.layout(), 1, rows, features)
	t.backend().Fill(sums, prim.Scalar{})
	weight.eachSlab(wide.DType(), func(first int, slab prim.View) {
		columns := columnRange(g, first, slab.Shape[1])
		m.backend(t).MatMul(sums, columns, slab, prim.View{}, prim.Accumulate)
	})
	return out.convertedOnce(t.DType()).finish("MatMul",
		wrt(t, func(g *Tensor, s saved) *Tensor { return m.linearDecoded(g, s[0], nil) }, weight),
		untrainable(weight))
}

// eachSlab decodes the quantized matrix t a few megabytes at a time, so that it never exists in
// floating point as a whole. A slab is [1, rows, columns].
func (t *Tensor) eachSlab(dtype DType, use func(firstRow int, slab prim.View)) {
	const slabValues, leastRows = 1 << 20, 256
	blocks, width := t.core().Blocks(), t.Size(1)
	rowBytes, step := blocks.Shape[1], max(slabValues/width, leastRows)
	for first := 0; first < t.Size(0); first += step {
		count := min(step, t.Size(0)-first)
		blocks.Layout = prim.LayoutOf([]int{count, rowBytes}, []int{rowBytes, 1}, first*rowBytes)
		slab := result(Float32, prim.RowMajor(1, count, width), t)
		decode(slab, blocks)
		slab = slab.convertedOnce(dtype)
		use(first, slab.operand())
		release(slab)
	}
}

// columnRange narrows the last dimension of v [1, rows, columns].
func columnRange(v prim.View, first, count int) prim.View {
	return v.With(prim.LayoutOf([]int{1, v.Shape[1], count}, v.Strides, v.Offset+first*v.Strides[2]))
}
