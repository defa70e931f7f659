package prim

import (
	"cmp"
	"slices"
)

// MaxRank is the most dimensions that a tensor may have.
const MaxRank = 16

// A Layout places the elements of a tensor in its memory. Strides and Offset
// count elements and are never negative. A Layout is immutable, so tensors
// share them, and an elementwise op usually allocates none.
type Layout struct {
	Shape, Strides []int
	Offset         int
	Numel          int
	// Contiguous says that the elements lie in row-major order without gaps.
	Contiguous bool
}

// NewLayout returns a layout that owns the given slices.
func NewLayout(shape, strides []int, offset int) *Layout {
	return (&Layout{Shape: shape, Strides: strides, Offset: offset}).measure()
}

// LayoutOf returns a layout with copies of the given slices, which can thus stay on
// the caller's stack.
func LayoutOf(shape, strides []int, offset int) *Layout {
	l := blankLayout(len(shape))
	copy(l.Shape, shape)
	copy(l.Strides, strides)
	l.Offset = offset
	return l.measure()
}

// blankLayout takes one allocation at the usual ranks.
func blankLayout(rank int) *Layout {
	const usualRank = 4
	if rank > usualRank {
		dims := make([]int, 2*rank)
		return &Layout{Shape: dims[:rank:rank], Strides: dims[rank:]}
	}
	block := new(struct {
		Layout
		shape, strides [usualRank]int
	})
	block.Shape, block.Strides = block.shape[:rank:rank], block.strides[:rank:rank]
	return &block.Layout
}

// measure fills in Numel and Contiguous.
func (l *Layout) measure() *Layout {
	l.Numel, l.Contiguous = 1, true
	for d, size := range slices.Backward(l.Shape) {
		if size != 1 && l.Strides[d] != l.Numel {
			l.Contiguous = false
		}
		l.Numel *= size
	}
	l.Contiguous = l.Contiguous || l.Numel == 0
	return l
}

// RowMajor returns the contiguous layout of a copy of shape.
func RowMajor(shape ...int) *Layout {
	l := blankLayout(len(shape))
	copy(l.Shape, shape)
	stride := 1
	for d, size := range slices.Backward(shape) {
		l.Strides[d] = stride
		stride *= max(size, 1)
	}
	return l.measure()
}

// RowMajor returns the contiguous layout of l's shape.
func (l *Layout) RowMajor() *Layout {
	if l.Contiguous && l.Offset == 0 && l.Numel > 0 {
		return l
	}
	return RowMajor(l.Shape...)
}

// Packed returns a layout of l's shape without gaps or overlap. It keeps l's
// order of dimensions if l has neither, so that a channels-last tensor stays so.
func (l *Layout) Packed() *Layout {
	if l.Contiguous || !l.IsPacked() {
		return l.RowMajor()
	}
	return l.At(0)
}

// IsPacked reports whether l is a permutation of a contiguous layout.
func (l *Layout) IsPacked() bool {
	return l.Contiguous || l.Span() == l.Numel && !l.MayOverlap()
}

// Span returns the distance from the first element to just past the last.
func (l *Layout) Span() int {
	if l.Numel == 0 {
		return 0
	}
	span := 1
	for d, size := range l.Shape {
		span += (size - 1) * l.Strides[d]
	}
	return span
}

// MayOverlap reports whether two elements could share a location. It is false
// when every dimension steps over all those with smaller strides.
func (l *Layout) MayOverlap() bool {
	if l.Contiguous {
		return false
	}
	for d, size := range l.Shape {
		reach := 0
		for e, inner := range l.Shape {
			if e != d && l.Strides[e] <= l.Strides[d] {
				reach += (inner - 1) * l.Strides[e]
			}
		}
		if size > 1 && l.Strides[d] <= reach {
			return true
		}
	}
	return false
}

// Equal reports whether l and m put the same elements at the same locations.
func (l *Layout) Equal(m *Layout) bool {
	if l == m {
		return true
	}
	if l.Offset != m.Offset || !slices.Equal(l.Shape, m.Shape) {
		return false
	}
	for d, size := range l.Shape {
		if size > 1 && l.Strides[d] != m.Strides[d] {
			return false
		}
	}
	return true
}

// Broadcast returns l repeated to shape by strides of zero. The caller has
// checked that the shapes agree.
func (l *Layout) Broadcast(shape []int) *Layout {
	if slices.Equal(l.Shape, shape) {
		return l
	}
	strides := make([]int, len(shape))
	added := len(shape) - len(l.Shape)
	for d, size := range l.Shape {
		if size == shape[added+d] {
			strides[added+d] = l.Strides[d]
		}
	}
	return NewLayout(shape, strides, l.Offset)
}

// Coalesce rewrites layouts of one shape for elementwise work: it drops
// dimensions of size one, orders the rest by the first layout's strides, largest
// first, and merges neighbours that every layout steps through evenly. The
// result has at least one dimension.
func Coalesce(layouts ...*Layout) (shape []int, strides [][]int) {
	first := layouts[0]
	order := make([]int, 0, MaxRank)
	for d, size := range first.Shape {
		if size != 1 {
			order = append(order, d)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(first.Strides[b], first.Strides[a])
	})

	room := max(len(order), 1)
	dims := make([]int, room*(len(layouts)+1))
	shape, strides = dims[:room], make([][]int, len(layouts))
	for n := range strides {
		strides[n] = dims[room*(n+1):][:room]
	}
	shape[0] = 1
	last := 0
	for i, d := range order {
		merges := true
		for n, l := range layouts {
			merges = merges && strides[n][last] == l.Strides[d]*first.Shape[d]
		}
		if i > 0 && !merges {
			last++
			shape[last] = 1
		}
		shape[last] *= first.Shape[d]
		for n, l := range layouts {
			strides[n][last] = l.Strides[d]
		}
	}
	for n := range strides {
		strides[n] = strides[n][:last+1]
	}
	return shape[:last+1], strides
}

// Overlaps reports whether two elements do share a location.
func (l *Layout) Overlaps() bool {
	if !l.MayOverlap() {
		return false
	}
	if l.Numel > l.Span() {
		return true
	}
	locations := []int{0}
	for d, size := range l.Shape {
		for _, start := range locations {
			for i := 1; i < size; i++ {
				locations = append(locations, start+i*l.Strides[d])
			}
		}
	}
	slices.Sort(locations)
	return len(slices.Compact(locations)) < l.Numel
}

// At returns l moved to another offset.
func (l *Layout) At(offset int) *Layout {
	if offset == l.Offset {
		return l
	}
	moved := *l
	moved.Offset = offset
	return &moved
}
