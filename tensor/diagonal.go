package tensor

import "slices"

// Trace returns the sum of the diagonal of the matrix t.
func (t *Tensor) Trace() *Tensor {
	if t.Rank() != 2 {
		t.failf("needs a matrix; for several, use Diagonal(0, -2, -1).Sum(-1)")
	}
	return t.Diagonal(0, 0, 1).Sum()
}

// DiagEmbed returns the tensor whose Diagonal(offset, dim1, dim2) is t, with zeros elsewhere.
// DiagEmbed(0, -2, -1) makes a diagonal matrix of each vector in t.
func (t *Tensor) DiagEmbed(offset, dim1, dim2 int) *Tensor {
	last, size := t.sizedAxis(-1)
	row, column := t.axisAmong(dim1, t.Rank()+1), t.axisAmong(dim2, t.Rank()+1)
	size += max(offset, -max(offset, -End))
	shape := slices.Insert(t.Shape()[:last], min(row, column, last), size)
	out := t.Factory().Zeros(slices.Insert(shape, max(row, column), size)...)
	out.Diagonal(offset, row, column).CopyFrom(t)
	return out
}
