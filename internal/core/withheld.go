package core

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/strut/strut/internal/goroutine"

	"github.com/strut/strut/internal/prim"
)

// This file notices an op that records nothing although its caller did not ask for that.

// ErrWithheld is the cause when a backward pass would miss a gradient because of a call of
// grad.Without or grad.Infer in another goroutine.
var ErrWithheld = errors.New("a gradient was lost to grad.Without or grad.Infer in another goroutine")

// A withholding is an op that went unrecorded because an operand carried another goroutine's
// mark. That is right for a worker, and wrong for a learner that is fed by a producer. Only
// what becomes of the result tells them apart, so each tensor computed from it points here.
type withholding struct {
	mark *Mark
	site *Site
	// The goroutine that ran the op, and the one that started it.
	goroutine, parent goroutine.ID
}

// fault returns an error unless the calling goroutine may train on the result: it made the
// call that the mark stands for, or a worker of that call computed the result for it.
func (w *withholding) fault() error {
	if w == nil {
		return nil
	}
	current, owner := goroutine.CurrentID(), goroutine.ID(w.mark.ownerID.Load())
	byWorker := w.parent == owner && w.goroutine != current
	// A later goroutine can get the key of one that has ended, so compare IDs where there is one.
	byOwner := w.mark.owner == goroutine.CurrentKey() && (owner == 0 || owner == current)
	if byWorker || byOwner {
		return nil
	}
	return fmt.Errorf("%w: %v had an operand from there; "+
		"run it in grad.With, or Detach its result if that is meant",
		ErrWithheld, w.site)
}

// IsWithheld reports whether t, which may be nil, lacks a history because of
// another goroutine's mark.
func (t *Tensor) IsWithheld() bool { return t != nil && t.root().withheld.Load() != nil }

// Withheld returns an error if the calling goroutine should have had that history.
func (t *Tensor) Withheld() error { return t.root().withheld.Load().fault() }

// operands sums up the differentiable inputs of an op.
type operands struct {
	needGradient bool
	// tracked is one that needs a gradient, or is a view of such a tensor.
	tracked  *Tensor
	withheld *withholding
}

func (o *operands) add(t *Tensor) {
	if t == nil {
		return
	}
	root := t.root()
	if root.history.Load() != nil {
		o.needGradient, o.tracked = o.needGradient || !t.untracked, t
	}
	if w := root.withheld.Load(); w != nil {
		o.withheld = w
	}
}

// decide reports whether the op joins the graph. If not, it passes on to the outputs
// any gradient that was withheld from them.
func (o *operands) decide(mode *Mode, outputs ...*Tensor) (records bool) {
	if o.tracked == nil && o.withheld == nil {
		return false
	}
	w := o.withheld
	switch mark := mode.noGradMark(); {
	case mark == nil && o.needGradient:
		return true
	case mark == nil:
	case mark.function != nil:
		mark.function.refuseCaptured(o.tracked)
	case mark.owner == goroutine.CurrentKey():
		return false
	case w != nil && w.mark == mark: // an earlier op has already noted this mark
	case mark.owner != 0 && o.tracked != nil:
		mark.withheld.Store(true)
		w = &withholding{
			mark: mark, site: here(), goroutine: goroutine.CurrentID(), parent: goroutine.ParentID(),
		}
	}
	for _, out := range outputs {
		if w != nil && out.dtype.Is(prim.Differentiable) {
			out.root().withheld.Store(w)
		}
	}
	return false
}

// A functionCall is the Forward of a grad.Function, which gives gradients to its inputs alone.
type functionCall struct {
	name   string
	mark   *Mark
	inputs atomic.Pointer[[]*Tensor] // nil once it has returned
}

// FunctionMark is NoGradMark for the Forward of a grad.Function that is applied under mode.
// It refuses every other tensor than inputs that needs a gradient.
func FunctionMark(name string, mode *Mode, inputs []*Tensor) *Mark {
	mark := NoGradMark()
	if outer := mode.noGradMark(); outer != nil {
		mark.function = outer.function
		return mark
	}
	mark.function = &functionCall{name: name, mark: mark}
	mark.function.inputs.Store(&inputs)
	return mark
}

func (f *functionCall) refuseCaptured(t *Tensor) {
	inputs := f.inputs.Load()
	if t == nil || inputs == nil {
		return
	}
	if !slices.ContainsFunc(*inputs, func(input *Tensor) bool { return input != nil && input.root() == t.root() }) {
		panic(NewError(f.name, fmt.Errorf("its Forward reads a tensor that needs a gradient and would get none, in %v; "+
			"pass it to Apply, or if that is meant read its Detach() or use it in grad.Without", here()), t))
	}
}
