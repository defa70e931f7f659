package linalg

import (
	"slices"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// Cross returns the cross products of the vectors of three elements along dim. The other
// dimensions broadcast.
func Cross(a, b *tensor.Tensor, dim int) *tensor.Tensor {
	if a.Rank() != b.Rank() || a.Size(dim) != 3 || b.Size(dim) != 3 {
		op.Failf(op.List(a, b), "needs equally many dimensions, and size 3 in dimension %d", dim)
	}
	if a.DType().IsFloat() && a.DType().Size() == 2 && b.DType() == a.DType() { // to round once
		return Cross(a.To(tensor.Float32), b.To(tensor.Float32), dim).To(a.DType())
	}
	x, y := a.Unbind(dim), b.Unbind(dim)
	minor := func(i, j int) *tensor.Tensor { return x[i].Mul(y[j]).Sub(x[j].Mul(y[i])) }
	return tensor.Stack(dim, minor(1, 2), minor(2, 0), minor(0, 1))
}

// Kron returns the Kronecker product: each element of a, times all of b. Each size is the product
// of theirs, where the one with fewer dimensions gets leading ones.
func Kron(a, b *tensor.Tensor) *tensor.Tensor {
	rank := max(a.Rank(), b.Rank())
	sizes := func(t *tensor.Tensor) []int {
		return append(slices.Repeat([]int{1}, rank-t.Rank()), t.Shape()...)
	}
	var blocks, within, shape []int
	for d := range rank {
		m, n := sizes(a)[d], sizes(b)[d]
		blocks, within, shape = append(blocks, m, 1), append(within, 1, n), append(shape, m*n)
	}
	a, b = a.Reshape(blocks...), b.Reshape(within...)
	if rank > 1 { // repeating both to whole rows first gives the product long loops
		row := []int{a.Size(-2), b.Size(-1)}
		repeated := func(t *tensor.Tensor) *tensor.Tensor {
			return t.Expand(append(t.Shape()[:2*rank-2], row...)...).Flatten(-2, -1)
		}
		a, b = repeated(a), repeated(b)
	}
	return a.Mul(b).Reshape(shape...)
}

// TensorDot multiplies a and b, and sums over aDims paired with bDims, whose sizes broadcast. The
// result has the other dimensions of a, and then those of b.
func TensorDot(a, b *tensor.Tensor, aDims, bDims []int) *tensor.Tensor {
	if len(aDims) != len(bDims) {
		op.Failf(op.List(a, b), "the dimensions %v and %v do not pair up", aDims, bDims)
	}
	aDims, bDims = op.Axes(a, aDims...), op.Axes(b, bDims...)
	for i := range aDims {
		switch m, n := a.Size(aDims[i]), b.Size(bDims[i]); {
		case m == n:
		case m == 1:
			b = b.SumKeep(bDims[i])
		case n == 1:
			a = a.SumKeep(aDims[i])
		default:
			op.Failf(op.List(a, b), "dimensions %d and %d have different sizes", aDims[i], bDims[i])
		}
	}
	left, leftShape := asMatrix(a, aDims)
	right, rightShape := asMatrix(b, bDims)
	return left.MatMul(right.T()).Reshape(append(leftShape, rightShape...)...)
}

// asMatrix joins the summed dimensions into columns, and the others into rows. It returns the sizes
// of those too.
func asMatrix(t *tensor.Tensor, summed []int) (matrix *tensor.Tensor, kept []int) {
	var order []int
	for d := range t.Rank() {
		if !slices.Contains(summed, d) {
			order = append(order, d)
		}
	}
	t = t.Permute(slices.Concat(order, summed)...)
	kept, columns := t.Shape()[:len(order)], t.Shape()[len(order):]
	return t.Reshape(product(kept), product(columns)), kept
}
