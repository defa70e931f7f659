package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// ArgMax returns the Int64 position of the first largest value along dim.
func (t *Tensor) ArgMax(dim int) *Tensor { return t.ArgMaxKeep(dim).Squeeze(dim) }

// ArgMaxKeep is ArgMax that leaves dim at size one.
func (t *Tensor) ArgMaxKeep(dim int) *Tensor { return t.argExtreme("ArgMax", prim.Max, dim) }

// ArgMin returns the Int64 position of the first smallest value along dim.
func (t *Tensor) ArgMin(dim int) *Tensor { return t.ArgMinKeep(dim).Squeeze(dim) }

// ArgMinKeep is ArgMin that leaves dim at size one.
func (t *Tensor) ArgMinKeep(dim int) *Tensor { return t.argExtreme("ArgMin", prim.Min, dim) }

func (t *Tensor) argExtreme(name string, op prim.ReduceOp, dim int) *Tensor {
	t.needReal()
	f := t.fold([]int{dim})
	t.needElements(f)
	out := result(Int64, prim.RowMajor(f.kept...), t)
	if t.Rank() == 0 {
		return out.filled(0)
	}
	t.backend().ArgReduce(op, out.operand(), t.operand(), t.axis(dim))
	return out.finishWith(name, attributes{ints("dim", t.axis(dim))}, from(t))
}

// Max returns the largest values along dim and their Int64 positions. Of equal
// values the first is taken and gets the gradient; Amax shares it.
func (t *Tensor) Max(dim int) (values, indices *Tensor) {
	values, indices = t.MaxKeep(dim)
	return values.Squeeze(dim), indices.Squeeze(dim)
}

// MaxKeep is Max that leaves dim at size one.
func (t *Tensor) MaxKeep(dim int) (values, indices *Tensor) {
	return t.picked(dim, t.ArgMaxKeep(dim))
}

// Min is Max for the smallest values.
func (t *Tensor) Min(dim int) (values, indices *Tensor) {
	values, indices = t.MinKeep(dim)
	return values.Squeeze(dim), indices.Squeeze(dim)
}

// MinKeep is Min that leaves dim at size one.
func (t *Tensor) MinKeep(dim int) (values, indices *Tensor) {
	return t.picked(dim, t.ArgMinKeep(dim))
}

func (t *Tensor) picked(dim int, indices *Tensor) (_, _ *Tensor) {
	return t.Gather(dim, indices), indices
}

// ArgSort returns the Int64 positions that sort t along dim in ascending order.
// Equal values keep their order, and NaN is the largest.
func (t *Tensor) ArgSort(dim int) *Tensor { return t.argSort(dim, prim.Ascending) }

// ArgSortDescending is ArgSort with the largest value first.
func (t *Tensor) ArgSortDescending(dim int) *Tensor { return t.argSort(dim, prim.Descending) }

func (t *Tensor) argSort(dim int, order prim.Order) *Tensor {
	return t.ranked(dim, order, 0, t.fold([]int{dim}).count)
}

// ranked returns count of the positions that sort t along dim, after the first skip.
func (t *Tensor) ranked(dim int, order prim.Order, skip, count int) *Tensor {
	t.needReal()
	axis := t.axis(dim)
	if t.Rank() == 0 {
		return result(Int64, t.layout().RowMajor(), t).filled(0)
	}
	out := result(Int64, prim.RowMajor(t.shapeWith(axis, count)...), t)
	t.backend().ArgSort(out.operand(), t.operand(), axis, order, skip)
	return out.finishWith("ArgSort", attributes{
		ints("dim", axis), flag("descending", order == prim.Descending),
		ints("skip", skip), ints("count", count),
	}, from(t))
}

// Sort returns the values along dim in the order of ArgSort, and that order.
func (t *Tensor) Sort(dim int) (values, indices *Tensor) { return t.picked(dim, t.ArgSort(dim)) }

// SortDescending is Sort with the largest value first.
func (t *Tensor) SortDescending(dim int) (values, indices *Tensor) {
	return t.picked(dim, t.ArgSortDescending(dim))
}

// TopK returns the k largest values along dim, largest first, and their Int64 positions.
func (t *Tensor) TopK(dim, k int) (values, indices *Tensor) {
	return t.firstK(dim, k, prim.Descending)
}

// BottomK is TopK for the smallest values, smallest first.
func (t *Tensor) BottomK(dim, k int) (values, indices *Tensor) {
	return t.firstK(dim, k, prim.Ascending)
}

func (t *Tensor) firstK(dim, k int, order prim.Order) (values, indices *Tensor) {
	if size := t.fold([]int{dim}).count; k < 0 || k > size {
		t.failf("dimension %d has %d elements, so k cannot be %d", dim, size, k)
	}
	return t.picked(dim, t.ranked(dim, order, 0, k))
}

// SearchSorted returns, as Int64, how many elements of t are less than each of values: where it
// would have to be inserted. t ascends along its last dimension. It is a vector, or else its other
// dimensions are those of values.
func (t *Tensor) SearchSorted(values *Tensor) *Tensor { return t.searchSorted(values, prim.Before) }

// SearchSortedRight is SearchSorted that counts equal elements too.
func (t *Tensor) SearchSortedRight(values *Tensor) *Tensor {
	return t.searchSorted(values, prim.After)
}

func (t *Tensor) searchSorted(values *Tensor, side prim.Side) *Tensor {
	last, size := t.sizedAxis(-1)
	t.needReal()
	values.needReal()
	shape := values.shape()
	if last == 0 {
		values = values.Flatten(0, -1)
	}
	if values.Rank() != t.Rank() || !slices.Equal(values.shapeWith(last, size), t.shape()) {
		failf([]*Tensor{t, values}, "the shapes may differ only in the last dimension")
	}
	dtype := promote(t.DType(), values.DType())
	out := result(Int64, values.layout().RowMajor(), t, values)
	t.backend().SearchSorted(out.operand(),
		t.operandAs(dtype, t.shape()), values.operandAs(dtype, values.shape()), side)
	return out.finishWith("SearchSorted", attributes{flag("right", side == prim.After)},
		from(t), from(values)).Reshape(shape...)
}
