package tensor

import "bytes"

// Nonzero returns the Int64 coordinates [count, t.Rank()] of the elements that are
// not zero, in row-major order. It waits for the device, to learn the count.
func (t *Tensor) Nonzero() *Tensor {
	positions, rank := t.hostPositions(), t.Rank()
	coordinates := positions
	if rank != 1 {
		coordinates = unravel(positions, t.shape())
	}
	return uploaded(coordinates, []int{len(positions), rank}, t).finish("Nonzero", from(t))
}

// setPositions returns the vector of the row-major positions at which t is not zero.
func (t *Tensor) setPositions() *Tensor { return t.Flatten(0, -1).Nonzero().Squeeze(1) }

// hostPositions does not branch on an element, since masks are often random.
func (t *Tensor) hostPositions() []int64 {
	set := bytesOf(ToSlice[bool](t))
	count := bytes.Count(set, []byte{1})
	positions, next := make([]int64, count+1), 0
	for i, isSet := range set {
		positions[next] = int64(i)
		next += int(isSet)
	}
	return positions[:count]
}

// unravel returns the coordinates of ascending positions, one after the other.
func unravel(positions []int64, shape []int) []int64 {
	rank := len(shape)
	if rank == 0 {
		return nil
	}
	coordinates := make([]int64, len(positions)*rank)
	width, row := int64(shape[rank-1]), make([]int64, rank-1)
	var rowStart, rowEnd int64
	for i, position := range positions {
		if position >= rowEnd {
			rest := position / width
			rowStart, rowEnd = rest*width, (rest+1)*width
			for d := rank - 2; d >= 0; d-- {
				row[d], rest = rest%int64(shape[d]), rest/int64(shape[d])
			}
		}
		out := coordinates[i*rank:][:rank]
		for d := range rank - 1 { // too few for a call to copy to pay
			out[d] = row[d]
		}
		out[rank-1] = position - rowStart
	}
	return coordinates
}

// CountNonzero returns, as Int64, how many elements over dims are not zero; by default over all.
func (t *Tensor) CountNonzero(dims ...int) *Tensor { return t.To(Bool).Sum(dims...) }

// maskedPlaces returns the shape that t and mask broadcast to, and where the mask holds in it.
func (t *Tensor) maskedPlaces(mask *Tensor) (shape []int, positions *Tensor) {
	if mask.DType() != Bool {
		failf([]*Tensor{t, mask}, "the mask must be bool")
	}
	shape = resultLayout(t, mask).Shape
	return shape, mask.Expand(shape...).setPositions()
}

// MaskedSelect returns a vector of the elements where the Bool mask holds, in
// row-major order. Both broadcast. Like Nonzero, it waits for the device.
func (t *Tensor) MaskedSelect(mask *Tensor) *Tensor {
	shape, positions := t.maskedPlaces(mask)
	return t.Expand(shape...).Flatten(0, -1).Gather(0, positions)
}

// MaskedScatter returns a copy of t in which the places where the Bool mask holds take the first
// elements of source, both in row-major order. t and mask broadcast. It waits for the device.
func (t *Tensor) MaskedScatter(mask, source *Tensor) *Tensor {
	shape, positions := t.maskedPlaces(mask)
	if source.Numel() < positions.Numel() {
		failf([]*Tensor{t, mask, source},
			"the source has too few elements for the %d that the mask selects", positions.Numel())
	}
	flat := t.Expand(shape...).Flatten(0, -1)
	return flat.Scatter(0, positions, source.Flatten(0, -1)).Reshape(shape...)
}
