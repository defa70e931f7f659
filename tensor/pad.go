package tensor

import (
	"math"
	"slices"

	"github.com/strut/strut/internal/prim"
)

// PadMode says where [Tensor.PadWith] gets the new elements.
type PadMode uint8

// The modes, shown padding 1 2 3 by two on the left.
const (
	PadZeros     PadMode = iota // 0 0 1 2 3
	PadReflect                  // 3 2 1 2 3
	PadReplicate                // 1 1 1 2 3
	PadCircular                 // 2 3 1 2 3
)

// Pad returns a copy of t with zeros around it. As in PyTorch, widths are pairs
// of before and after, starting at the last dimension: left, right, top, bottom.
// A negative width crops.
func (t *Tensor) Pad(widths ...int) *Tensor { return t.PadValue(0, widths...) }

// PadValue is Pad with another value than zero.
func (t *Tensor) PadValue(value float64, widths ...int) *Tensor {
	margins, shape := t.margins(widths)
	out := result(t.DType(), rowMajor(shape), t).filled(value)
	inner, kept := out.layout(), make([]int, 0, len(widths))
	for _, m := range margins {
		t, kept = t.cropped(m), append(kept, max(m.before, 0), max(m.after, 0))
		inner = stepped(inner, m.axis, max(m.before, 0), t.Size(m.axis), 1)
	}
	t.backend().Copy(out.operand().With(inner), t.operand())
	a := attributes{ints("widths", kept...), numbers("value", value)}
	return out.finishWith("Pad", a, wrt(t, func(g *Tensor, _ saved) *Tensor {
		for _, m := range margins {
			g = g.Narrow(m.axis, max(m.before, 0), inner.Shape[m.axis])
		}
		return g
	}))
}

// PadWith is Pad with the new elements taken from t as mode says. A reflection
// must be narrower than its dimension, and a circular margin no wider.
func (t *Tensor) PadWith(mode PadMode, widths ...int) *Tensor {
	if mode == PadZeros || len(widths) == 0 {
		return t.Pad(widths...)
	}
	if mode > PadCircular {
		t.failf("there is no padding mode %d", mode)
	}
	margins, _ := t.margins(widths)
	added := make([]margin, len(margins))
	for i, m := range margins {
		if mode == PadCircular { // it wraps what is left after cropping
			t = t.cropped(m)
		}
		size, widest := t.Size(m.axis), max(m.before, m.after)
		reflectsTooFar := mode == PadReflect && widest >= size
		wrapsTwice := mode == PadCircular && widest > size
		if size == 0 || reflectsTooFar || wrapsTwice {
			t.failf("dimension %d is too short to fill a margin of %d", m.axis, widest)
		}
		added[i] = margin{m.axis, max(m.before, 0), max(m.after, 0)}
	}
	t = t.extended(mode, added)
	if mode != PadCircular {
		for _, m := range margins {
			t = t.cropped(m)
		}
	}
	return t.Contiguous()
}

// A flank is one side of a margin, which repeats count elements of the padded tensor.
type flank struct {
	start, count int
	from, step   int // the first element that it repeats, and the way to the next
}

// flanks returns both sides of m, for a dimension that had size elements.
func (m margin) flanks(mode PadMode, size int) []flank {
	first, last := m.before, m.before+size-1
	before, after := flank{0, m.before, first, 0}, flank{last + 1, m.after, last, 0}
	switch mode {
	case PadReflect:
		before.from, before.step, after.from, after.step = first+m.before, -1, last-1, -1
	case PadCircular:
		before.from, before.step, after.from, after.step = last+1-m.before, 1, first, 1
	}
	return slices.DeleteFunc([]flank{before, after}, func(f flank) bool { return f.count == 0 })
}

// extended copies t into the middle of the result, and then fills the margins of one dimension
// after the other from what the result already holds.
func (t *Tensor) extended(mode PadMode, margins []margin) *Tensor {
	sizes, shape, widths := t.shape(), t.Shape(), make([]int, 0, 2*len(margins))
	for _, m := range margins {
		shape[m.axis], widths = shape[m.axis]+m.before+m.after, append(widths, m.before, m.after)
	}
	out := result(t.DType(), rowMajor(shape), t)
	within := func(margins []margin) *prim.Layout {
		l := out.layout()
		for _, m := range margins {
			l = stepped(l, m.axis, m.before, sizes[m.axis], 1)
		}
		return l
	}
	t.backend().Copy(out.operand().With(within(margins)), t.operand())
	for i, m := range margins {
		l := within(margins[i+1:])
		for _, f := range m.flanks(mode, sizes[m.axis]) {
			t.backend().Copy(out.operand().With(stepped(l, m.axis, f.start, f.count, 1)),
				out.operand().With(stepped(l, m.axis, f.from, f.count, f.step)))
		}
	}
	a := attributes{ints("mode", int(mode)), ints("widths", widths...)}
	return out.finishWith("PadWith", a, wrt(t, func(g *Tensor, _ saved) *Tensor {
		g = g.Clone()
		for _, m := range slices.Backward(margins) {
			for _, f := range m.flanks(mode, sizes[m.axis]) {
				f.addBack(g, m.axis)
			}
			g = g.Narrow(m.axis, m.before, sizes[m.axis])
		}
		return g
	}))
}

// addBack adds the flank's part of the gradient g to the elements that it repeats.
func (f flank) addBack(g *Tensor, axis int) {
	switch part := g.Narrow(axis, f.start, f.count); f.step {
	case 0:
		g.Narrow(axis, f.from, 1).AddInPlace(part.SumKeep(axis))
	case 1:
		g.Narrow(axis, f.from, f.count).AddInPlace(part)
	default:
		g.Narrow(axis, f.from+1-f.count, f.count).AddInPlace(part.Flip(axis))
	}
}

// A margin is the padding of one dimension.
type margin struct{ axis, before, after int }

// margins checks widths and returns them by dimension, with the padded shape.
func (t *Tensor) margins(widths []int) (margins []margin, shape []int) {
	if len(widths)%2 != 0 || len(widths) > 2*t.Rank() {
		t.failf("the widths %v are not pairs for at most %d dimensions",
			slices.Clone(widths), t.Rank())
	}
	shape = t.Shape()
	for pair := range slices.Chunk(widths, 2) {
		m := margin{t.Rank() - 1 - len(margins), pair[0], pair[1]}
		size := shape[m.axis]
		if min(m.before, m.after) < -size ||
			max(m.before, m.after) > math.MaxInt/4 || size+m.before+m.after < 0 {
			t.failf("dimension %d cannot be padded by %d and %d", m.axis, m.before, m.after)
		}
		shape[m.axis] += m.before + m.after
		margins = append(margins, m)
	}
	checkShape(shape)
	return margins, shape
}

// cropped returns the view of t without what the negative widths of m remove.
func (t *Tensor) cropped(m margin) *Tensor {
	if m.before >= 0 && m.after >= 0 {
		return t
	}
	start := -min(m.before, 0)
	return t.Narrow(m.axis, start, t.Size(m.axis)-start+min(m.after, 0))
}
