package tensor

import (
	"math"
	"slices"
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
	margins, shape := t.margins(widths)
	for _, m := range margins {
		if mode == PadCircular {
			t, m.before = t.cropped(m), max(m.before, 0)
		}
		size, widest := t.Size(m.axis), max(m.before, m.after)
		reflectsTooFar := mode == PadReflect && widest >= size
		wrapsTwice := mode == PadCircular && widest > size
		if size == 0 || reflectsTooFar || wrapsTwice {
			t.failf("dimension %d is too short to fill a margin of %d", m.axis, widest)
		}
		last := float64(size - 1)
		from := t.Factory().positions(shape[m.axis]).SubScalar(float64(m.before))
		switch mode {
		case PadReflect:
			from = from.Abs().SubScalar(last).Abs().Neg().AddScalar(last)
		case PadReplicate:
			from = from.Clamp(0, last)
		case PadCircular:
			from = from.RemainderScalar(float64(size))
		default:
			t.failf("there is no padding mode %d", mode)
		}
		t = t.IndexSelect(m.axis, from)
	}
	return t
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
