package tensor

import (
	"math"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// newView returns a view of t's storage that has no step of its own recorded yet.
func (t *Tensor) newView(l *prim.Layout) *Tensor {
	t.present().NeedReadable() // a released tensor has no views either
	return (*Tensor)(t.core().NewView(l, t.core().Mode()))
}

// part returns the view that pick makes of t's layout. That is its derivative
// too: the gradient goes where pick would look in a buffer of t's shape.
func (t *Tensor) part(op string, a attributes, pick func(*prim.Layout) *prim.Layout) *Tensor {
	out := t.newView(pick(t.layout())).finishWith(op, a, from(t))
	if records(t) {
		whole, part := t.layout(), out.layout()
		if !whole.IsPacked() {
			whole = whole.RowMajor()
			part = pick(whole)
		}
		core.RecordPart(op, out.core(), t.core(), &core.Placement{Whole: whole, Part: part})
	}
	return out
}

// stepped returns l with axis cut to count elements, step apart, from start.
func stepped(l *prim.Layout, axis, start, count, step int) *prim.Layout {
	var room [2][prim.MaxRank]int
	shape, strides := append(room[0][:0], l.Shape...), append(room[1][:0], l.Strides...)
	shape[axis] = count
	if count > 1 {
		strides[axis] *= step
	}
	return prim.LayoutOf(shape, strides, l.Offset+start*l.Strides[axis])
}

func without[T any](values []T, at int) []T { return slices.Concat(values[:at], values[at+1:]) }

// Narrow returns a view of length elements along dim, from start, which may
// count from the end.
func (t *Tensor) Narrow(dim, start, length int) *Tensor {
	axis, size := t.sizedAxis(dim)
	if start < 0 && start >= -size {
		start += size
	}
	if start < 0 || length < 0 || length > size-start {
		t.failf("%d elements from %d do not fit in dimension %d", length, start, dim)
	}
	a := attributes{ints("dim", axis), ints("start", start), ints("length", length)}
	return t.part("Narrow", a, func(l *prim.Layout) *prim.Layout {
		return stepped(l, axis, start, length, 1)
	})
}

// End is the end of any dimension, for Slice.
const End = math.MaxInt

// Slice returns a view of start:end along dim. As in Python, both may count from
// the end and are clamped to the dimension.
func (t *Tensor) Slice(dim, start, end int) *Tensor { return t.SliceStep(dim, start, end, 1) }

// SliceStep returns a view of start:end:step along dim, for a positive step.
func (t *Tensor) SliceStep(dim, start, end, step int) *Tensor {
	axis, size := t.sizedAxis(dim)
	if step <= 0 {
		t.failf("the step %d is not positive; reverse with Flip", step)
	}
	bound := func(i int) int {
		if i < 0 {
			i += size
		}
		return min(max(i, 0), size)
	}
	a := attributes{ints("dim", axis), ints("start", start), ints("end", end), ints("step", step)}
	start, end = bound(start), bound(end)
	count := 0
	if end > start {
		count = (end-start-1)/step + 1
	}
	return t.part("Slice", a, func(l *prim.Layout) *prim.Layout {
		return stepped(l, axis, start, count, step)
	})
}

// Select returns a view of one index along dim, without that dimension. The
// index may count from the end.
func (t *Tensor) Select(dim, index int) *Tensor {
	axis, size := t.sizedAxis(dim)
	if index < -size || index >= size {
		check(prim.IndexError(int64(index), size), t)
	}
	a := attributes{ints("dim", axis), ints("index", index)}
	index = (index + size) % size
	return t.part("Select", a, func(l *prim.Layout) *prim.Layout {
		var room [2][prim.MaxRank]int
		shape, strides := append(room[0][:0], l.Shape...), append(room[1][:0], l.Strides...)
		return prim.LayoutOf(slices.Delete(shape, axis, axis+1),
			slices.Delete(strides, axis, axis+1), l.Offset+index*l.Strides[axis])
	})
}

// At returns a view of t[indices[0]][indices[1]]…, as Select does one at a time.
func (t *Tensor) At(indices ...int) *Tensor {
	for _, index := range indices {
		t = t.Select(0, index)
	}
	return t
}

// Diagonal returns a view of the diagonal of dim1 and dim2, as the last
// dimension. A positive offset lies above the main diagonal.
func (t *Tensor) Diagonal(offset, dim1, dim2 int) *Tensor {
	t.needRankAtLeast(2)
	axes := t.axes([]int{dim1, dim2})
	row, column := axes[0], axes[1]
	if offset < 0 {
		row, column, offset = column, row, -max(offset, -End)
	}
	count := max(min(t.shape()[row], t.shape()[column]-offset), 0)
	rest := func(values []int) []int {
		return without(without(values, max(row, column)), min(row, column))
	}
	a := attributes{ints("offset", offset), ints("dims", row, column)}
	return t.part("Diagonal", a, func(l *prim.Layout) *prim.Layout {
		return prim.NewLayout(append(rest(l.Shape), count), append(rest(l.Strides), l.Strides[row]+l.Strides[column]),
			l.Offset+min(count, 1)*offset*l.Strides[column])
	})
}

// Unfold returns a view of all windows of size elements along dim, step apart.
// The elements of a window are a new last dimension.
func (t *Tensor) Unfold(dim, size, step int) *Tensor {
	axis := t.axis(dim)
	if t.Rank() == 0 {
		return t.Unsqueeze(0).Unfold(0, size, step).Select(0, 0)
	}
	if size < 0 || size > t.shape()[axis] || step <= 0 {
		t.failf("dimension %d has no windows of %d elements, %d apart", dim, size, step)
	}
	checkShape(append(t.Shape(), 1))
	a := attributes{ints("dim", axis), ints("size", size), ints("step", step)}
	return t.part("Unfold", a, func(l *prim.Layout) *prim.Layout {
		starts := stepped(l, axis, 0, (l.Shape[axis]-size)/step+1, step)
		return prim.NewLayout(append(starts.Shape, size),
			append(starts.Strides, l.Strides[axis]), l.Offset)
	})
}

// AsStrided returns any view of t's storage. The offset counts from the start of
// the storage; see StorageOffset. Gradients reach only the elements of t.
func (t *Tensor) AsStrided(shape, strides []int, offset int) *Tensor {
	checkShape(shape)
	if len(strides) != len(shape) || offset < 0 ||
		slices.ContainsFunc(strides, func(s int) bool { return s < 0 }) {
		t.failf("shape %v needs as many strides, none negative, and an offset from 0; "+
			"got %v and %d", shape, strides, offset)
	}
	l := prim.LayoutOf(shape, strides, offset)
	last := float64(offset) // cannot overflow
	for d, size := range shape {
		last += float64(size-1) * float64(strides[d])
	}
	if elements := t.present().Storage().Bytes() / t.DType().Size(); l.Numel > 0 && last >= float64(elements) {
		t.failf("shape %v with strides %v from %d reaches past the storage of %d elements",
			shape, strides, offset, elements)
	}
	if l.Numel == 0 {
		l = prim.RowMajor(shape...) // strides and an offset that nothing has checked
	}
	out := t.newView(l).finishWith("AsStrided",
		attributes{ints("strides", strides...), ints("offset", offset)}, from(t))
	if records(t) {
		core.RecordPart("AsStrided",
			out.core(), t.core(), &core.Placement{Whole: t.layout(), Part: l})
	}
	return out
}

// Split returns views of size elements each along dim; the last may have fewer.
func (t *Tensor) Split(dim, size int) []*Tensor {
	_, total := t.sizedAxis(dim)
	if size < 0 || size == 0 && total > 0 {
		t.failf("cannot split into parts of %d", size)
	}
	parts := []*Tensor{t.Narrow(dim, 0, min(size, total))}
	for start := size; start < total; start += size {
		parts = append(parts, t.Narrow(dim, start, min(size, total-start)))
	}
	return parts
}

// SplitSizes returns views of the given sizes along dim, which they must fill.
func (t *Tensor) SplitSizes(dim int, sizes ...int) []*Tensor {
	_, total := t.sizedAxis(dim)
	parts, start := make([]*Tensor, len(sizes)), 0
	for i, size := range sizes {
		parts[i] = t.Narrow(dim, start, size)
		start += size
	}
	if start != total {
		t.failf("the sizes %v do not add up to the %d of dimension %d", sizes, total, dim)
	}
	return parts
}

// An empty dimension gives as many chunks as are asked for, up to this.
const maxEmptyChunks = 1 << 20

// Chunk splits dim into at most count views of equal size; the last may be smaller.
func (t *Tensor) Chunk(dim, count int) []*Tensor {
	_, total := t.sizedAxis(dim)
	switch {
	case count <= 0 || total == 0 && count > maxEmptyChunks:
		t.failf("cannot split into %d chunks", count)
	case total == 0:
		return t.SplitSizes(dim, make([]int, count)...)
	}
	return t.Split(dim, (total-1)/count+1)
}

// Unbind returns a view of each index along dim, as Select does.
func (t *Tensor) Unbind(dim int) []*Tensor {
	parts := make([]*Tensor, t.Size(dim))
	for i := range parts {
		parts[i] = t.Select(dim, i)
	}
	return parts
}
