package tensor

import (
	"cmp"
	"slices"

	"github.com/strut/strut/internal/prim"
)

// Index returns a copy of what PyTorch writes as t[indices[0], indices[1], …]. An index is
//
//   - an integer tensor, whose values may count from the end of their dimension;
//   - a Bool mask, which stands for as many dimensions as it has and waits for the device;
//   - nil for a whole dimension, as are those after the last index.
//
// The indices broadcast together. Their shape takes the place of the indexed dimensions, or comes
// first if a whole dimension lies between two of them. If View could not join the indexed
// dimensions in any order, as after narrowing the last, this and IndexPutInPlace copy all of t first.
//
//	logits.Index(rows, labels) // one element of each row
//	images.Index(nil, order)   // images[:, order]
//	boxes.Index(scores.GtScalar(0.5))
func (t *Tensor) Index(indices ...*Tensor) *Tensor {
	t, s := t.selectionAsStored(indices)
	picked := t.Reshape(s.table()...).IndexSelect(len(s.before), s.positions.Flatten(0, -1))
	return picked.Reshape(s.gathered()...).movedDims(len(s.before), s.rank, s.place)
}

// IndexPut returns a copy of t in which what Index would read is set to values, which broadcast
// to that shape. Of repeated indices the last wins, and only its value gets the gradient.
func (t *Tensor) IndexPut(values *Tensor, indices ...*Tensor) *Tensor {
	return t.selection(indices).putInCopy(t, values, prim.Overwrite)
}

// IndexPutAdd is IndexPut that adds, once for each time that an index is repeated.
func (t *Tensor) IndexPutAdd(values *Tensor, indices ...*Tensor) *Tensor {
	return t.selection(indices).putInCopy(t, values, prim.Accumulate)
}

// IndexPutInPlace is IndexPut into t itself: t[indices...] = values.
func (t *Tensor) IndexPutInPlace(values *Tensor, indices ...*Tensor) *Tensor {
	return t.putInPlace(indices, values, prim.Overwrite)
}

// IndexPutAddInPlace is IndexPutAdd into t itself.
func (t *Tensor) IndexPutAddInPlace(values *Tensor, indices ...*Tensor) *Tensor {
	return t.putInPlace(indices, values, prim.Accumulate)
}

// A selection is a list of indices as one. The dimensions from the first indexed one to the last
// are merged into a single one of a table, and whole dimensions among them get indices too.
// For t[:, i, :, j] and t of shape [2, 3, 4, 5, 6] the table is [2, 60, 6], and the positions
// are (i·4 + k)·5 + j for each k below 4.
type selection struct {
	before, after []int // the sizes outside the merged dimension
	merged        int
	positions     *Tensor // of the indices' shape, followed by the whole dimensions among them
	rank          int     // of the indices' shape
	place         int     // where that shape starts in the result
}

func (s selection) table() []int    { return slices.Concat(s.before, []int{s.merged}, s.after) }
func (s selection) gathered() []int { return slices.Concat(s.before, s.positions.shape(), s.after) }

// A subscript is an integer index, or nil, for a dimension of the given size.
type subscript struct {
	index *Tensor
	size  int
	axes  []int // that it stands for
}

// subscripts returns one for each dimension of t, but one for all those of a mask.
func (t *Tensor) subscripts(indices []*Tensor) (list []subscript) {
	rest, axes := t.shape(), t.allAxes()
	for _, index := range indices {
		isMask, covered := index != nil && index.DType() == Bool, 1
		if isMask {
			covered = index.Rank()
		}
		switch {
		case covered > len(rest):
			t.failf("there are indices for more than %d dimensions", t.Rank())
		case isMask && !slices.Equal(index.shape(), rest[:covered]):
			failf([]*Tensor{t, index}, "the mask needs shape %v", slices.Clone(rest[:covered]))
		case isMask:
			index = index.setPositions()
		case index != nil:
			index = index.asIndex()
		}
		list = append(list, subscript{index, product(rest[:covered]), axes[:covered]})
		rest, axes = rest[covered:], axes[covered:]
	}
	for i, size := range rest {
		list = append(list, subscript{nil, size, axes[i : i+1]})
	}
	return list
}

func (t *Tensor) selection(indices []*Tensor) selection {
	s, list := t.unraveled(indices)
	return s.raveled(t, list)
}

// selectionAsStored is selection for a view of t that it also returns. In that the merged
// dimensions are ordered as in memory, if only so they can be joined without a copy.
func (t *Tensor) selectionAsStored(indices []*Tensor) (*Tensor, selection) {
	s, list := t.unraveled(indices)
	isScalarMask := func(sub subscript) bool { return len(sub.axes) == 0 }
	if restride(t.layout(), s.table()) != nil || slices.ContainsFunc(list, isScalarMask) {
		return t, s.raveled(t, list)
	}
	strides, order := t.layout().Strides, t.allAxes()
	sorted := slices.SortedStableFunc(slices.Values(list), func(a, b subscript) int {
		return cmp.Compare(strides[b.axes[0]], strides[a.axes[0]])
	})
	next := len(s.before)
	for _, sub := range sorted {
		next += copy(order[next:], sub.axes)
	}
	if stored := t.Permute(order...); restride(stored.layout(), s.table()) != nil {
		return stored, s.raveled(t, sorted)
	}
	return t, s.raveled(t, list)
}

// raveled returns s with the positions of list, whose last subscript varies fastest.
func (s selection) raveled(t *Tensor, list []subscript) selection {
	s.positions = t.factoryOf(Int64).Zeros()
	for _, sub := range list {
		s.positions = ravel(s.positions, sub.index, sub.size)
	}
	return s
}

// unraveled returns a selection without positions, and a subscript for each merged dimension.
// Their indices broadcast to the shape of the positions.
func (t *Tensor) unraveled(indices []*Tensor) (selection, []subscript) {
	s, list := selection{merged: 1}, t.subscripts(indices)
	s.place = placeOfIndices(list)
	for ; len(list) > 0 && list[0].index == nil; list = list[1:] {
		s.before = append(s.before, list[0].size)
	}
	for last := len(list) - 1; last >= 0 && list[last].index == nil; last-- {
		s.after, list = slices.Insert(s.after, 0, list[last].size), list[:last]
	}
	var shape, between []int
	for _, sub := range list {
		if sub.index == nil {
			between = append(between, sub.size)
		} else if joint, ok := broadcastShapes(shape, sub.index.shape()); ok {
			shape = joint
		} else {
			failf([]*Tensor{t, sub.index},
				"the index does not broadcast with the %v of those before it", shape)
		}
	}
	s.rank = len(shape)
	checkShape(slices.Concat(s.before, shape, between, s.after))

	ones := slices.Repeat([]int{1}, len(between))
	later := ones // for the whole dimensions that are yet to come
	for i, sub := range list {
		index, trailing := sub.index, ones
		if index == nil {
			index, later = t.Factory().positions(sub.size), later[1:]
			trailing = later
		}
		list[i].index = index.Reshape(slices.Concat(index.shape(), trailing)...)
		s.merged *= sub.size
	}
	return s, list
}

// placeOfIndices returns how many whole dimensions come before the indices' shape in the result.
// As in PyTorch, an index without dimensions counts for no more than Select would.
func placeOfIndices(list []subscript) (place int) {
	whole, found := 0, false
	for _, sub := range list {
		switch {
		case sub.index == nil:
			whole++
		case sub.index.Rank() == 0:
		case !found:
			place, found = whole, true
		case whole != place:
			return 0
		}
	}
	return place
}

// ravel returns major·size + index. It refuses an index outside a dimension of that size, and
// counts a negative one from the end.
func ravel(major, index *Tensor, size int) *Tensor {
	out := result(Int64, resultLayout(index, major).RowMajor(), index, major)
	check(out.backend().Ravel(out.operand(),
		major.operandAs(Int64, out.shape()), index.operandAs(Int64, out.shape()), size), index)
	return out.finishWith("Ravel", attributes{ints("size", size)}, from(major), from(index))
}

// fromEnd returns the index t with its negative values counted from the end of size.
func (t *Tensor) fromEnd(size int) *Tensor {
	return ravel(t.factoryOf(Int64).Zeros(), t.asIndex(), size)
}

// movedDims returns a view in which the count dimensions from start begin at place.
func (t *Tensor) movedDims(start, count, place int) *Tensor {
	if start == place || count == 0 {
		return t
	}
	moved := t.allAxes()[start : start+count]
	return t.Permute(slices.Insert(slices.Delete(t.allAxes(), start, start+count), place, moved...)...)
}

func (s selection) putInCopy(t, values *Tensor, mode prim.WriteMode) *Tensor {
	table := t.Reshape(s.table()...).clonedFor(s.positions, values)
	return s.put(table, values, mode).Reshape(t.shape()...)
}

func (t *Tensor) putInPlace(indices []*Tensor, values *Tensor, mode prim.WriteMode) *Tensor {
	stored, s := t.selectionAsStored(indices)
	if restride(stored.layout(), s.table()) == nil {
		return t.CopyFrom(s.putInCopy(t, values, mode))
	}
	s.put(stored.View(s.table()...), values, mode)
	return t
}

func (s selection) put(table, values *Tensor, mode prim.WriteMode) *Tensor {
	axis, shape := len(s.before), s.gathered()
	if indexed := slices.Clone(shape[axis : axis+s.rank]); s.rank > 0 {
		shape = slices.Insert(slices.Delete(shape, axis, axis+s.rank), s.place, indexed...)
	}
	if values.Rank() == 0 && table.DType().IsFloat() && !values.DType().IsComplex() {
		values = values.To(table.DType()) // as in arithmetic, a scalar follows floats
	}
	for values.Rank() > len(shape) && values.Size(0) == 1 {
		values = values.Squeeze(0)
	}
	if !broadcastsTo(values.shape(), shape) {
		failf([]*Tensor{values}, "the values do not broadcast to the %v that the indices select", shape)
	}
	flat := table.shapeWith(axis, s.positions.Numel())
	source := values.Expand(shape...).movedDims(s.place, s.rank, axis).Reshape(flat...)
	index := s.positions.Flatten(0, -1).alongAxis(axis, flat)
	op := "IndexPut"
	if mode == prim.Accumulate {
		op = "IndexPutAdd"
	}
	return table.scatterInPlace(op, axis, index, source, mode)
}
