package tensor

import "slices"

// Unique returns the distinct elements of t as an ascending vector, the Int64 position in it of
// each element of t, and how often each occurs. No NaN equals another. Like the three variants,
// it waits for the device.
func (t *Tensor) Unique() (values, inverse, counts *Tensor) {
	values, inverse, counts = t.Flatten(0, -1).UniqueAlong(0)
	return values, inverse.Reshape(t.shape()...), counts
}

// UniqueAlong is Unique for whole slices along dim, which are ordered as words in a dictionary.
func (t *Tensor) UniqueAlong(dim int) (values, inverse, counts *Tensor) {
	axis, size := t.sizedAxis(dim)
	var order *Tensor
	// A stable sort by each column in turn leaves the first one deciding.
	for _, column := range slices.Backward(t.slicesAsRows(axis).Unbind(1)) {
		if order == nil {
			order = column.ArgSort(0)
		} else {
			order = order.Gather(0, column.Gather(0, order).ArgSort(0))
		}
	}
	if order == nil {
		order = t.Factory().positions(size)
	}
	values, groups, counts := t.IndexSelect(axis, order).UniqueConsecutiveAlong(axis)
	return values, groups.Scatter(0, order, groups), counts
}

// UniqueConsecutive is Unique that merges only equal neighbours, in row-major order, and does
// not sort.
func (t *Tensor) UniqueConsecutive() (values, inverse, counts *Tensor) {
	values, inverse, counts = t.Flatten(0, -1).UniqueConsecutiveAlong(0)
	return values, inverse.Reshape(t.shape()...), counts
}

// UniqueConsecutiveAlong is UniqueConsecutive for whole slices along dim.
func (t *Tensor) UniqueConsecutiveAlong(dim int) (values, inverse, counts *Tensor) {
	axis, size := t.sizedAxis(dim)
	rows, f := t.slicesAsRows(axis), t.factoryOf(Int64)
	if size == 0 {
		return t.Clone(), f.Zeros(0), f.Zeros(0)
	}
	changes := rows.Slice(0, 1, End).Ne(rows.Slice(0, 0, -1))
	if changes.Size(1) != 1 {
		changes = changes.AnyKeep(1)
	}
	edge := t.factoryOf(Bool).Ones(1)
	bounds := Cat(0, edge, changes.Squeeze(1), edge).setPositions()
	inverse = Cat(0, edge.LogicalNot(), changes.Squeeze(1)).CumSum(0)
	return t.IndexSelect(axis, bounds.Slice(0, 0, -1)), inverse, bounds.Diff(0)
}

// slicesAsRows returns a matrix without a history that has a row for each slice along axis.
func (t *Tensor) slicesAsRows(axis int) *Tensor {
	t.needReal()
	return t.Detach().MoveDim(axis, 0).Reshape(t.Size(axis), product(without(t.shape(), axis)))
}
