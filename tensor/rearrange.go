package tensor

import "slices"

// Flip returns a copy with the elements reversed along each of dims.
func (t *Tensor) Flip(dims ...int) *Tensor {
	axes := t.axes(dims)
	if len(axes) == 0 || t.Numel() <= 1 {
		return t.Clone()
	}
	for _, axis := range axes {
		size := t.Size(axis)
		t = t.IndexSelect(axis, t.Factory().positions(size).Neg().AddScalar(float64(size-1)))
	}
	return t
}

// Roll returns a copy with the elements moved shift places along dim; those that
// fall off one end come back at the other.
func (t *Tensor) Roll(shift, dim int) *Tensor {
	axis := t.axis(dim)
	if t.Numel() <= 1 {
		return t.Clone()
	}
	size := t.shape()[axis]
	wrapped := (shift%size + size) % size
	return Cat(axis, t.Narrow(axis, size-wrapped, wrapped), t.Narrow(axis, 0, size-wrapped))
}

// Repeat returns a copy that holds all of t counts[d] times along each dimension
// d. More counts than dimensions add leading ones. Expand does this for
// dimensions of size one without copying.
func (t *Tensor) Repeat(counts ...int) *Tensor {
	if len(counts) < t.Rank() {
		t.failf("needs a count for each dimension, not %v", slices.Clone(counts))
	}
	checkShape(counts)
	sizes := append(slices.Repeat([]int{1}, len(counts)-t.Rank()), t.shape()...)
	var spread, tiled, shape []int
	for d, count := range counts {
		if count != 1 {
			spread, tiled = append(spread, 1), append(tiled, count)
		}
		if sizes[d] != 1 {
			spread, tiled = append(spread, sizes[d]), append(tiled, sizes[d])
		}
		shape = append(shape, count*sizes[d])
	}
	return t.Reshape(spread...).Expand(tiled...).Clone().Reshape(shape...)
}

// RepeatInterleave returns a copy in which each slice along dim stands count
// times in a row.
func (t *Tensor) RepeatInterleave(dim, count int) *Tensor {
	axis, _ := t.sizedAxis(dim)
	if count < 0 {
		t.failf("the count %d is negative", count)
	}
	spread := t.Unsqueeze(axis + 1)
	return spread.Expand(spread.shapeWith(axis+1, count)...).Clone().Flatten(axis, axis+1)
}

// Tril returns a copy of the matrices in t with zeros above a diagonal: 0 is the
// main one, and a positive one lies above it.
func (t *Tensor) Tril(diagonal int) *Tensor {
	return t.MaskedFill(t.diagonalNumbers().GtScalar(float64(diagonal)), 0)
}

// Triu is Tril with the zeros below the diagonal.
func (t *Tensor) Triu(diagonal int) *Tensor {
	return t.MaskedFill(t.diagonalNumbers().LtScalar(float64(diagonal)), 0)
}

// diagonalNumbers returns column minus row for each element of one matrix in t.
func (t *Tensor) diagonalNumbers() *Tensor {
	t.needRankAtLeast(2)
	f := t.Factory()
	return f.positions(t.Size(-1)).Sub(f.positions(t.Size(-2)).Unsqueeze(1))
}
