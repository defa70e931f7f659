package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// MatMul returns the matrix product of t [..., m, k] and u [..., k, n], whose
// leading dimensions broadcast. A vector stands for a row on the left and for a
// column on the right. Both need one dtype. Integers are exact, and wrap around
// if the result does not fit in it.
func (t *Tensor) MatMul(u *Tensor) *Tensor {
	if t.isComplex() || u.isComplex() {
		return t.complexMatMul(u)
	}
	if !t.areIntegers(u) {
		lower(&t, &u)
	}
	return multiplierOf(t, u).matMul(t, u)
}

// matMul is MatMul in the operands' own dtype, whatever mixed precision asks for.
func (t *Tensor) matMul(u *Tensor) *Tensor { return exactly.matMul(t, u) }

func (m multiplier) matMul(t, u *Tensor) *Tensor {
	if t.Rank() == 0 || u.Rank() == 0 {
		failf([]*Tensor{t, u}, "a scalar is no matrix; use Mul")
	}
	if k, rows := t.Size(-1), u.Size(max(u.Rank()-2, 0)); k != rows {
		failf([]*Tensor{t, u}, "the inner sizes %d and %d differ", k, rows)
	}
	switch {
	case u.Rank() == 1:
		return m.matMul(t, u.Unsqueeze(1)).Squeeze(-1)
	case u.Rank() == 2 && !u.DType().isInteger():
		return m.linear(t, u.T(), nil)
	case t.Rank() == 1:
		return m.matMul(t.Unsqueeze(0), u).Squeeze(-2)
	}
	batch, ok := broadcastShapes(t.shape()[:t.Rank()-2], u.shape()[:u.Rank()-2])
	if !ok {
		failf([]*Tensor{t, u}, "the leading dimensions do not broadcast")
	}
	shape := append(slices.Clone(batch), t.Size(-2), u.Size(-1))
	if t.DType().isInteger() {
		return t.integerMatMul(u, batch, shape)
	}
	out := result(t.DType(), rowMajor(shape), t, u)
	m.backend(t).MatMul(out.stacked(batch), t.stacked(batch),
		u.stacked(batch), prim.View{}, prim.Overwrite)
	// The gradient of a matrix that the batch shares is a sum, whose terms may vanish in float16.
	summing := func(operand *Tensor, r rule) rule {
		if out.DType() == Float16 && product(operand.batchShape()) != product(batch) {
			return inFloat32(r)
		}
		return r
	}
	return out.finish("MatMul",
		wrt(t, summing(t, func(g *Tensor, s saved) *Tensor { return m.matMul(g, s[0].T()) }), u),
		wrt(u, summing(u, func(g *Tensor, s saved) *Tensor { return m.matMul(s[0].T(), g) }), t))
}

// stacked returns t's matrices, broadcast to batch, as an operand [count, rows, columns].
func (t *Tensor) stacked(batch []int) prim.View {
	matrix := t.shape()[t.Rank()-2:]
	full := t.layout().Broadcast(slices.Concat(batch, matrix))
	return t.operandShaped(full, product(batch), matrix[0], matrix[1])
}

// operandShaped returns the elements of t at l in another shape, copied if need be.
func (t *Tensor) operandShaped(l *prim.Layout, shape ...int) prim.View {
	if direct := restride(l, shape); direct != nil {
		return t.operand().With(direct)
	}
	copied := t.newView(l).copied(t.DType(), prim.RowMajor(l.Shape...))
	return copied.operand().With(prim.RowMajor(shape...))
}

// Linear returns t·weightᵀ + bias for t [..., in], weight [out, in] and bias
// [out] or nil.
func (t *Tensor) Linear(weight, bias *Tensor) *Tensor {
	if weight.isEncoded() {
		return t.linearEncoded(weight, bias)
	}
	if t.areIntegers(weight, bias) {
		return t.integerLinear(weight, bias)
	}
	x, w, b := t, weight, bias
	lower(&x, &w, &b)
	x.keepGradientWide(t)
	w.keepGradientWide(weight)
	b.keepGradientWide(bias)
	return multiplierOf(x, w, b).linear(x, w, b)
}

// linear is Linear in the operands' own dtype, whatever mixed precision asks for.
func (m multiplier) linear(t, weight, bias *Tensor) *Tensor {
	return m.linearIn(t.DType(), t, weight, bias)
}

// linearGradient is linear for a derivative. It is wide if that is asked for and no higher
// order is being built.
func (m multiplier) linearGradient(wide bool, t, weight *Tensor) *Tensor {
	if wide && !records(t, weight) {
		return m.linearIn(Float32, t, weight, nil)
	}
	return m.linear(t, weight, nil)
}

func (m multiplier) linearIn(dtype DType, t, weight, bias *Tensor) *Tensor {
	rows, in, features := t.linearSizes(weight, bias)
	out := result(dtype, rowMajor(t.shapeWith(t.Rank()-1, features)), t, weight, bias)
	w := weight.layout()
	m.backend(t).MatMul(
		out.operandShaped(out.layout(), 1, rows, features),
		t.operandShaped(t.layout(), 1, rows, in),
		weight.operand().With(prim.LayoutOf([]int{1, in, features}, []int{0, w.Strides[1], w.Strides[0]}, w.Offset)),
		bias.operand(), prim.Overwrite)

	// A gradient gets the order of what it belongs to, which saves a copy.
	x := t.layout()
	inputByColumns := t.Rank() == 2 && x.Strides[0] == 1 && x.Strides[1] > 1
	weightByColumns := w.Strides[0] < w.Strides[1]
	wideInput, wideWeight := t.takesWideGradient(), weight.takesWideGradient()
	inputRule := func(g *Tensor, s saved) *Tensor {
		if inputByColumns {
			return m.linearGradient(wideInput, s[0].T(), g).T()
		}
		return m.linearGradient(wideInput, g, s[0].T())
	}
	weightRule := func(g *Tensor, s saved) *Tensor {
		if weightByColumns {
			return m.linearGradient(wideWeight, s[0].rows().T(), g.rows().T()).T()
		}
		return m.linearGradient(wideWeight, g.rows().T(), s[0].rows().T())
	}
	biasRule := passOn
	if bias.takesWideGradient() {
		biasRule = wideRowSums
	}
	return out.finish("Linear",
		wrt(t, inputRule, weight), wrt(weight, weightRule, t), wrt(bias, biasRule))
}

// linearSizes checks the shapes of Linear's operands.
func (t *Tensor) linearSizes(weight, bias *Tensor) (rows, in, features int) {
	if t.Rank() == 0 || weight.Rank() != 2 {
		failf([]*Tensor{t, weight, bias}, "needs an input [..., in] and a weight [out, in]")
	}
	if t.Size(-1) != weight.Size(1) {
		failf([]*Tensor{t, weight, bias},
			"the input has %d features, but the weight [out, in] takes %d",
			t.Size(-1), weight.Size(1))
	}
	rows, in, features = product(t.shape()[:t.Rank()-1]), weight.Size(1), weight.Size(0)
	if bias != nil && (bias.Rank() != 1 || bias.Numel() != features) {
		failf([]*Tensor{t, weight, bias}, "needs a bias of shape [%d]", features)
	}
	return rows, in, features
}

// rows reshapes t [..., n] to a matrix.
func (t *Tensor) rows() *Tensor { return t.Reshape(product(t.shape()[:t.Rank()-1]), t.Size(-1)) }
