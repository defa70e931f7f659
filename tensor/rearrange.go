package tensor

import (
	"math"
	"slices"
)

// Flip returns a copy with the elements reversed along each of dims.
func (t *Tensor) Flip(dims ...int) *Tensor {
	axes := t.axes(dims)
	if len(axes) == 0 || t.Numel() <= 1 {
		return t.Clone()
	}
	out, backwards := result(t.DType(), t.layout().Packed(), t), t.layout()
	for _, axis := range axes {
		backwards = stepped(backwards, axis, t.Size(axis)-1, t.Size(axis), -1)
	}
	t.backend().Copy(out.operand(), t.operand().With(backwards))
	return out.finishWith("Flip", attributes{ints("dims", axes...)},
		wrt(t, func(g *Tensor, _ saved) *Tensor { return g.Flip(axes...) }))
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
	out := result(t.DType(), t.layout().RowMajor(), t)
	move := func(to, from, count int) {
		t.backend().Copy(out.operand().With(stepped(out.layout(), axis, to, count, 1)),
			t.operand().With(stepped(t.layout(), axis, from, count, 1)))
	}
	move(0, size-wrapped, wrapped)
	move(wrapped, 0, size-wrapped)
	return out.finishWith("Roll", attributes{ints("shift", shift), ints("dim", axis)},
		wrt(t, func(g *Tensor, _ saved) *Tensor { return g.Roll(-wrapped, axis) }))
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
	if count > 1 && axis == t.Rank()-1 {
		t = t.Contiguous() // by tiles, which is faster than repeating scattered elements
	}
	spread := t.Unsqueeze(axis + 1)
	return spread.Expand(spread.shapeWith(axis+1, count)...).Clone().Flatten(axis, axis+1)
}

// RepeatInterleaveBy is RepeatInterleave with an integer vector that has a count for each slice.
// It waits for the device, to learn the size of the result.
func (t *Tensor) RepeatInterleaveBy(dim int, counts *Tensor) *Tensor {
	axis, size := t.sizedAxis(dim)
	if counts.Rank() > 1 || counts.Numel() != size && counts.Numel() != 1 {
		failf([]*Tensor{t, counts},
			"needs one count for each of the %d slices along dimension %d", size, dim)
	}
	each, total := ToSlice[int64](counts.asIndex().Expand(size)), 0
	for _, count := range each {
		if count < 0 || count > int64(math.MaxInt/16-total) {
			t.failf("cannot repeat a slice %d times", count)
		}
		total += int(count)
	}
	checkShape(t.shapeWith(axis, total))
	// Each slice marks where the next one starts, so the marks so far number the slices.
	ends := counts.asIndex().Expand(size).CumSum(0)
	marks := ends.Factory().Zeros(total+1).ScatterAdd(0, ends, ends.Factory().Ones().Expand(size))
	return t.IndexSelect(axis, marks.Narrow(0, 0, total).CumSum(0))
}

// Meshgrid returns a view of each vector, repeated over the grid that all of them span: result i
// runs along dimension i. For PyTorch's indexing="xy", swap the first two vectors and results.
func Meshgrid(vectors ...*Tensor) []*Tensor {
	if len(vectors) == 0 {
		failf(nil, "needs at least one vector")
	}
	shape, grids := make([]int, len(vectors)), make([]*Tensor, len(vectors))
	for i, v := range vectors {
		if shape[i] = v.Numel(); v.Rank() > 1 {
			v.failf("takes only vectors and scalars")
		}
	}
	for i, v := range vectors {
		line := slices.Repeat([]int{1}, len(shape))
		line[i] = shape[i]
		grids[i] = v.Reshape(line...).Expand(shape...)
	}
	return grids
}

// Tril returns a copy of the matrices in t with zeros above a diagonal: 0 is the
// main one, and a positive one lies above it.
func (t *Tensor) Tril(diagonal int) *Tensor {
	return t.zeroedDiagonals(func(n *Tensor) *Tensor { return n.GtScalar(float64(diagonal)) }).
		summarized("Tril", attributes{ints("diagonal", diagonal)}, t)
}

// Triu is Tril with the zeros below the diagonal.
func (t *Tensor) Triu(diagonal int) *Tensor {
	return t.zeroedDiagonals(func(n *Tensor) *Tensor { return n.LtScalar(float64(diagonal)) }).
		summarized("Triu", attributes{ints("diagonal", diagonal)}, t)
}

// zeroedDiagonals asks isZeroed once for each diagonal, by its column minus its row. The rows of
// the mask are windows on the answers.
func (t *Tensor) zeroedDiagonals(isZeroed func(numbers *Tensor) *Tensor) *Tensor {
	t.needRankAtLeast(2)
	if t.Numel() == 0 {
		return t.Clone()
	}
	rows, columns := t.Size(-2), t.Size(-1)
	numbers := t.Factory().positions(rows + columns - 1).SubScalar(float64(rows - 1))
	return t.MaskedFill(isZeroed(numbers).Unfold(0, columns, 1).Flip(0), 0)
}
