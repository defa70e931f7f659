//go:build cuda

package kernels_cuda

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// width is the number of elements in a pack.
const width = 4

// space is Space of lines.cuh.
type space struct {
	lines, length int
	rank          int
	shape         [prim.MaxRank]int
}

// operand is Operand of lines.cuh.
type operand struct {
	address      uint64
	dtype        int
	step, packed int
	strides      [prim.MaxRank]int
}

// A binding says which view a kernel's operand stands for. The view may be absent.
type binding struct {
	operand *operand
	view    prim.View
}

func (s *space) packs() int { return ceilDiv(s.length, width) }

// shares returns the grid of an elementwise kernel.
func (s *space) shares() grid { return threadEach(s.lines * s.packs()) }

// teams returns the grid with a team for each line, and whether a team is a block.
// That pays unless lines are short, or many and side by side as src lies.
func (s *space) teams(src *operand) (g grid, together int) {
	if s.length < warp || src.step > 1 && s.lines >= busyThreads/16 {
		return threadEach(s.lines), 0
	}
	return grid{s.lines, teamSize(s.packs())}, 1
}

// elementwise binds views of one shape, in the order in which the first lies in memory.
func (d *device) elementwise(bindings ...binding) space {
	bindings = slices.DeleteFunc(bindings, func(b binding) bool { return !b.view.Present() })
	s := space{lines: 1, length: bindings[0].view.Numel}
	if slices.ContainsFunc(bindings, func(b binding) bool { return !b.view.Contiguous }) &&
		s.length > 0 {
		layouts := make([]*prim.Layout, len(bindings))
		for n, b := range bindings {
			layouts[n] = b.view.Layout
		}
		shape, strides := prim.Coalesce(layouts...)
		for n, b := range bindings {
			bindings[n].view.Layout = &prim.Layout{
				Shape: shape, Strides: strides[n], Offset: b.view.Offset,
			}
		}
		return d.along(len(shape)-1, bindings...)
	}
	for _, b := range bindings {
		b.operand.step = 1
		d.bind(&s, b)
	}
	return s
}

// along binds views as lines along dim, numbered in row-major order. They have the
// shape of the first, except perhaps at dim.
func (d *device) along(dim int, bindings ...binding) space {
	bindings = slices.DeleteFunc(bindings, func(b binding) bool { return !b.view.Present() })
	shape := bindings[0].view.Shape
	s := space{lines: 1, length: shape[dim]}
	for e, size := range slices.Backward(shape) {
		if e == dim || size == 1 {
			continue
		}
		s.lines *= size
		last := s.rank - 1
		if last >= 0 && !slices.ContainsFunc(bindings, func(b binding) bool {
			return b.view.Strides[e] != b.operand.strides[last]*s.shape[last]
		}) {
			s.shape[last] *= size
			continue
		}
		s.shape[s.rank] = size
		for _, b := range bindings {
			b.operand.strides[s.rank] = b.view.Strides[e]
		}
		s.rank++
	}
	for _, b := range bindings {
		b.operand.step = b.view.Strides[dim]
		d.bind(&s, b)
	}
	return s
}

// bind completes an operand whose step and strides are set.
func (d *device) bind(s *space, b binding) {
	o := b.operand
	o.address, o.dtype = d.address(b.view), int(b.view.DType)
	o.packed = flag(o.step == 1 && b.view.Offset%width == 0 && startsPacks(o.strides[:s.rank]))
}

func startsPacks(strides []int) bool {
	return !slices.ContainsFunc(strides, func(stride int) bool { return stride%width != 0 })
}

// reshaped returns the contiguous v under another shape.
func reshaped(v prim.View, shape ...int) prim.View {
	return v.With(prim.RowMajor(shape...).At(v.Offset))
}

// rows binds contiguous views as so many lines each. The first sets the length.
func (d *device) rows(count int, bindings ...binding) space {
	for n, b := range bindings {
		if b.view.Present() {
			bindings[n].view = reshaped(b.view, count, b.view.Numel/count)
		}
	}
	return d.along(1, bindings...)
}

// rowCount returns the number of lines along the last dimension of v, which is not empty.
func rowCount(v prim.View) int { return v.Numel / v.Shape[len(v.Shape)-1] }
