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
	return t.matMul(u)
}

// matMul is MatMul in the operands' own dtype, whatever mixed precision asks for.
func (t *Tensor) matMul(u *Tensor) *Tensor {
	if t.Rank() == 0 || u.Rank() == 0 {
		failf([]*Tensor{t, u}, "a scalar is no matrix; use Mul")
	}
	if k, rows := t.Size(-1), u.Size(max(u.Rank()-2, 0)); k != rows {
		failf([]*Tensor{t, u}, "the inner sizes %d and %d differ", k, rows)
	}
	switch {
	case u.Rank() == 1:
		return t.matMul(u.Unsqueeze(1)).Squeeze(-1)
	case u.Rank() == 2 && !u.DType().isInteger():
		return t.linear(u.T(), nil)
	case t.Rank() == 1:
		return t.Unsqueeze(0).matMul(u).Squeeze(-2)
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
	t.backend().MatMul(out.stacked(batch), t.stacked(batch),
		u.stacked(batch), prim.View{}, prim.Overwrite)
	// The gradient of a matrix that the batch shares is a sum, whose terms may vanish in float16.
	summing := func(operand *Tensor, r rule) rule {
		if out.DType() == Float16 && product(operand.batchShape()) != product(batch) {
			return inFloat32(r)
		}
		return r
	}
	return out.finish("MatMul",
		wrt(t, summing(t, func(g *Tensor, s saved) *Tensor { return g.MatMul(s[0].T()) }), u),
		wrt(u, summing(u, func(g *Tensor, s saved) *Tensor { return s[0].T().MatMul(g) }), t))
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
	lower(&t, &weight, &bias)
	return t.linear(weight, bias)
}

// linear is Linear in the operands' own dtype, whatever mixed precision asks for.
func (t *Tensor) linear(weight, bias *Tensor) *Tensor {
	rows, in, features := t.linearSizes(weight, bias)
	out := result(t.DType(), rowMajor(t.shapeWith(t.Rank()-1, features)), t, weight, bias)
	w := weight.layout()
	t.backend().MatMul(
		out.operandShaped(out.layout(), 1, rows, features),
		t.operandShaped(t.layout(), 1, rows, in),
		weight.operand().With(prim.LayoutOf([]int{1, in, features}, []int{0, w.Strides[1], w.Strides[0]}, w.Offset)),
		bias.operand(), prim.Overwrite)

	weightRule := outerProducts
	if w.Strides[0] < w.Strides[1] { // give the gradient the weight's own order, which saves a copy
		weightRule = func(g *Tensor, s saved) *Tensor { return outerProducts(s[0], saved{g}).T() }
	}
	inputRule := func(g *Tensor, s saved) *Tensor { return g.Linear(s[0].T(), nil) }
	if x := t.layout(); t.Rank() == 2 && x.Strides[0] == 1 && x.Strides[1] > 1 { // likewise
		inputRule = func(g *Tensor, s saved) *Tensor { return s[0].T().Linear(g, nil).T() }
	}
	return out.finish("Linear",
		wrt(t, inputRule, weight), wrt(weight, weightRule, t), wrt(bias, passOn))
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

// outerProducts adds up the outer products of the rows of g and those of s[0].
func outerProducts(g *Tensor, s saved) *Tensor {
	return g.rows().T().Linear(s[0].rows().T(), nil)
}

// rows reshapes t [..., n] to a matrix.
func (t *Tensor) rows() *Tensor { return t.Reshape(product(t.shape()[:t.Rank()-1]), t.Size(-1)) }
