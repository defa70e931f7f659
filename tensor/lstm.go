package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// LSTM runs the recurrence of one LSTM layer. t [steps, batch, 4·hidden] is the
// input's share of the gates, biases included, in PyTorch's order: input, forget,
// cell, output. h and c [batch, hidden] are the first state, and weight
// [4·hidden, hidden] multiplies h. It returns h and c after every step, each
// [steps, batch, hidden]. Under mixed precision it computes in float32, since
// rounding would build up in the cell.
func (t *Tensor) LSTM(h, c, weight *Tensor) (hs, cs *Tensor) {
	inputs := []*Tensor{t, h, c, weight}
	if t.Rank() != 3 || t.Size(0) == 0 || t.Size(2)%4 != 0 ||
		!slices.Equal(h.shape(), []int{t.Size(1), t.Size(2) / 4}) ||
		!slices.Equal(c.shape(), h.shape()) ||
		!slices.Equal(weight.shape(), []int{t.Size(2), t.Size(2) / 4}) {
		failf(inputs, "needs gates [steps > 0, batch, 4·hidden], h and c [batch, hidden] and a weight [4·hidden, hidden]")
	}
	wide := make([]*Tensor, len(inputs))
	for i, input := range inputs {
		input.needFloat()
		if wide[i] = input.wide().Contiguous(); wide[i].DType() != wide[0].DType() {
			failf(inputs, "the operands need one floating-point dtype; "+
				"convert with To, or a model with module.To")
		}
	}
	outputs := multiplierOf(wide...).lstmByCells(wide)
	return outputs[0].narrowedLike(t), outputs[1].narrowedLike(t)
}

func (m multiplier) lstmByOps(inputs []*Tensor) []*Tensor {
	h, c, weight := inputs[1], inputs[2], inputs[3]
	var hs, cs []*Tensor
	for _, input := range inputs[0].Unbind(0) {
		gates := input.Add(m.linear(h, weight, nil)).Chunk(1, 4)
		in, forget, cell, out := gates[0], gates[1], gates[2], gates[3]
		c = forget.Sigmoid().Mul(c).Add(in.Sigmoid().Mul(cell.Tanh()))
		h = out.Sigmoid().Mul(c.Tanh())
		hs, cs = append(hs, h), append(cs, c)
	}
	return []*Tensor{Stack(0, hs...), Stack(0, cs...)}
}

func (m multiplier) lstmByCells(inputs []*Tensor) []*Tensor {
	input, h, c, weight := inputs[0], inputs[1], inputs[2], inputs[3]
	kernel, ok := fused[prim.LSTMKernels](input)
	if !ok || h.Numel() == 0 {
		return m.lstmByOps(inputs)
	}
	states := prim.RowMajor(input.Size(0), h.Size(0), h.Size(1))
	gates := result(input.DType(), input.layout().RowMajor(), inputs...)
	hs, cs := result(input.DType(), states, gates), result(input.DType(), states, gates)
	multiply, done := m.repeatedProduct(weight.Detach().T(), input)
	defer done()
	oldH, oldC := h.operand(), c.operand()
	for step := range input.Size(0) {
		cell := prim.LSTMCell{Gates: gates.timeStep(step), OldC: oldC, C: cs.timeStep(step)}
		multiply(cell.Gates, oldH)
		oldH, oldC = hs.timeStep(step), cell.C
		kernel.LSTMCell(cell, input.timeStep(step), oldH)
	}
	fusion{
		inputs: inputs, saves: []*Tensor{hs, cs}, scratch: []*Tensor{gates},
		composition: m.lstmByOps,
		gradients: func(grads, s []*Tensor, wanted []bool) []*Tensor {
			return m.lstmGradients(kernel, grads, s, wanted)
		},
	}.finish("LSTM", nil, hs, cs)
	return []*Tensor{hs, cs}
}

func (m multiplier) lstmGradients(
	kernel prim.LSTMKernels, grads, s []*Tensor, wanted []bool,
) []*Tensor {
	h, c, weight, hs, cs, gates := s[1], s[2], s[3], s[4], s[5], s[6]
	wantsH, wantsWeight := wanted[1], wanted[3]
	for i, g := range grads {
		if g != nil {
			grads[i] = g.Contiguous()
		}
	}
	dGates, dh, dc := result(gates.DType(), gates.layout(), gates), h.ZerosLike(), c.ZerosLike()
	multiply, done := m.repeatedProduct(weight, gates)
	defer done()
	steps := gates.Size(0)
	for step := steps - 1; step >= 0; step-- {
		cell := prim.LSTMCell{Gates: gates.timeStep(step), OldC: c.operand(), C: cs.timeStep(step)}
		if step > 0 {
			cell.OldC = cs.timeStep(step - 1)
		}
		kernel.LSTMCellBackward(cell, prim.LSTMCellGrads{
			FromH: grads[0].timeStep(step), FromC: grads[1].timeStep(step),
			H: dh.operand(), C: dc.operand(), Gates: dGates.timeStep(step),
		})
		if step > 0 || wantsH {
			multiply(dh.operand(), dGates.timeStep(step))
		}
	}
	var dWeight *Tensor
	if wantsWeight {
		earlier := Cat(0, h.Unsqueeze(0), hs.Narrow(0, 0, steps-1))
		dWeight = m.linear(dGates.rows().T(), earlier.rows().T(), nil)
	}
	return []*Tensor{dGates, dh, dc, dWeight}
}

// timeStep returns one matrix of the contiguous t as an operand, absent if t is nil.
func (t *Tensor) timeStep(step int) prim.View {
	v := t.operand()
	if t == nil {
		return v
	}
	return v.With(prim.NewLayout(v.Shape[1:], []int{v.Shape[2], 1}, v.Offset+step*v.Shape[1]*v.Shape[2]))
}

// repeatedProduct returns a function that sets the matrix dst to a·t, for use once in
// each step of sequences [steps, batch, ...], and the call that ends its use.
func (m multiplier) repeatedProduct(
	t, sequences *Tensor,
) (multiply func(dst, a prim.View), release func()) {
	batchOfOne := func(v prim.View) prim.View {
		return v.With(prim.NewLayout([]int{1, v.Shape[0], v.Shape[1]}, []int{0, v.Strides[0], v.Strides[1]}, v.Offset))
	}
	b, backend := batchOfOne(t.operand()), m.backend(t)
	product := func(dst, a prim.View) { backend.MatMul(dst, a, b, prim.View{}, prim.Overwrite) }
	release = func() {}
	// A few steps would not repay the copy, and a few rows are bound by memory either way.
	if packer, ok := fused[prim.PackKernels](t); ok && sequences.Size(0) >= 8 && sequences.Size(1) > 4 {
		product, release = packer.Pack(b)
	}
	return func(dst, a prim.View) { product(batchOfOne(dst), batchOfOne(a)) }, release
}
