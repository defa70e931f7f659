package core

import (
	"errors"
	"fmt"

	"github.com/strut/strut/internal/prim"
)

// ErrInPlace is the cause when a tensor may not be changed in place.
var ErrInPlace = errors.New("cannot change in place")

// A Write is an in-place op under way.
type Write struct {
	target *Tensor
	// Mode holds the marks of all operands. The target does not take them on.
	Mode *Mode
	// Records says whether the op joins the graph.
	Records bool
}

// BeginWrite checks that operands[0] may be changed in place from the others.
func BeginWrite(operands ...*Tensor) Write {
	t := operands[0]
	w := Write{target: t, Mode: Meet(operands...)}
	w.Mode.noteOpBegins()
	w.Records = t.dtype.Is(prim.Differentiable) && (Records(w.Mode, operands...) || Records(w.Mode, t.root()))
	if why := t.refusal(w.Records); why != "" {
		Fail(fmt.Errorf("%w %s", ErrInPlace, why), operands...)
	}
	for mark, run := range w.Mode.runs() {
		if t.storage.noted().madeIn < mark.serial {
			run.changes.noteWrite(t.root())
		}
	}
	t.storage.unshare()
	return w
}

func (t *Tensor) refusal(records bool) string {
	root := t.root()
	tracked := root.RequiresGrad() && root.IsLeaf()
	switch {
	case t.readOnly:
		return "a read-only tensor, such as the value of a parametrized parameter or the gradient in a hook; " +
			"change Stored().Detach() or a Clone"
	case tracked && root.parameter:
		return "a trainable parameter or a view of one; use Parameter.Set, or write through Detach"
	case tracked:
		return "a leaf that needs a gradient or a view of one; change a Clone, or write through Detach"
	case records && root.parameter:
		return "a frozen parameter from a tensor with a history; " +
			"Detach the source, or make the field a buffer"
	case records && t.Slot() != nil && t.Slot().Load() == root:
		return "a buffer from a tensor with a history, which would pile up with each step; " +
			`Detach the source, or tag the field nn:"ignore" if gradients are to flow through it`
	case records && t.untracked:
		return "a view that was taken inside grad.Without, since its base would miss the change; " +
			"take the view again"
	case t.layout.Overlaps() || records && root.layout.Overlaps():
		return "a tensor in which several elements share one location; Clone it first"
	}
	return ""
}

// Finish counts the write and records it. The target stands for its old value
// as a partial's Input, and for its new value among the Saved.
func (w Write) Finish(op string, attributes []Attribute, partials ...Partial) {
	w.target.storage.Changed()
	if n := finish(op, attributes, w.target, w.Mode, partials); n != nil {
		w.target.rewriteHistory(&n.Outputs[0])
	}
}

// rewriteHistory makes o the history of t's elements. For a view that means a
// new history for its base, which every view of it then follows.
func (t *Tensor) rewriteHistory(o *Output) {
	if t.base == nil {
		t.history.Store(o)
		return
	}
	n := newNode("WriteThroughView", t.base)
	n.Placement = &Placement{Whole: t.base.layout, Part: t.layout, Written: true}
	n.lineage = o.Node.lineage // as if t were no view
	if o.widened {
		n.widen()
	}
	// Goroutines may fill disjoint parts of one base; none of them must be lost.
	for {
		old := t.base.history.Load()
		n.Inputs = append(n.inputs[:0], Input{From: old}, Input{From: o})
		if t.base.history.CompareAndSwap(old, &n.Outputs[0]) {
			return
		}
	}
}
