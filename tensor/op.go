package tensor

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// This file is what an op is written with; docs/internals/adding-an-op.md shows how.

// result returns a tensor with undefined contents for an op on inputs: on their
// device and with their marks. Inputs after the first may be nil.
func result(dtype DType, layout *prim.Layout, inputs ...*Tensor) *Tensor {
	return (*Tensor)(core.New(inputs[0].backend(), dtype.prim(), layout, meet(inputs...)))
}

// meet checks that inputs share a device and joins their marks.
func meet(inputs ...*Tensor) *core.Mode {
	var room [4]*core.Tensor
	inputs[0].present()
	return core.Meet(appendUnwrapped(room[:0], inputs)...)
}

// records reports whether an op on inputs joins the graph. Inside a derivative
// that means that a higher order is being built.
func records(inputs ...*Tensor) bool {
	var room [4]*core.Tensor
	return core.Records(meet(inputs...), appendUnwrapped(room[:0], inputs)...)
}

// saved holds the tensors that were passed to wrt, in order.
type saved [core.RuleSaves]*Tensor

// A rule gives one input's gradient from g, the output's. It reads tensors only
// from s, never from a closure: those in s are checked for later changes and
// carry the marks of the backward pass. The engine undoes broadcasting and type
// promotion.
type rule func(g *Tensor, s saved) *Tensor

// Gradient implements core.Rule.
func (r rule) Gradient(g *core.Tensor, s [core.RuleSaves]*core.Tensor) *core.Tensor {
	return r((*Tensor)(g), saved{(*Tensor)(s[0]), (*Tensor)(s[1]), (*Tensor)(s[2])}).core()
}

// wrt is the derivative with respect to input, which may be nil. The tensors to
// save are kept only if input needs a gradient.
func wrt(input *Tensor, r rule, save ...*Tensor) core.Partial {
	p := core.Partial{Input: input.core(), Rule: r}
	for i, t := range save {
		p.Saved[i] = t.core()
	}
	return p
}

// from is an input that gets no gradient.
func from(input *Tensor) core.Partial { return core.Partial{Input: input.core()} }

// attributes are the arguments of an op that are no tensors.
type attributes []core.Attribute

func ints(name string, values ...int) core.Attribute {
	return core.Attribute{Name: name, Ints: values}
}

func numbers(name string, values ...float64) core.Attribute {
	return core.Attribute{Name: name, Floats: values}
}

func flag(name string, set bool) core.Attribute { return ints(name, bit(set)) }

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// finish is the exit of every op that has a new result, t. It lists all inputs in order, each
// by wrt or from. It shows the op to observers such as grad.DetectNaN, and gives t its history.
func (t *Tensor) finish(op string, inputs ...core.Partial) *Tensor {
	return t.finishWith(op, nil, inputs...)
}

// finishWith is finish for an op that has attributes.
func (t *Tensor) finishWith(op string, a attributes, inputs ...core.Partial) *Tensor {
	core.Finish(op, a, t.core(), inputs...)
	return t
}

func passOn(g *Tensor, _ saved) *Tensor     { return g }
func negated(g *Tensor, _ saved) *Tensor    { return g.Neg() }
func nothing(g *Tensor, _ saved) *Tensor    { return g.ZerosLike() }
func timesSaved(g *Tensor, s saved) *Tensor { return g.mulConjugate(s[0]) }

// unread is the derivative with respect to an input of any shape that the op took nothing from.
func unread(input *Tensor) core.Partial {
	shape := input.shape()
	return wrt(input, func(g *Tensor, _ saved) *Tensor { return g.Factory().Zeros(shape...) })
}

// A fusion is an op that one kernel computes in place of a composition, with a
// derivative for all inputs at once.
type fusion struct {
	// inputs after the first may be nil. All are saved.
	inputs []*Tensor
	// saves are further tensors that gradients reads and users may hold: outputs.
	saves []*Tensor
	// scratch is what only gradients reads. Its memory is reused right after.
	scratch []*Tensor
	// gradients gets nil for an unused output, and inputs, saves and scratch in
	// one slice. It returns one gradient per input, nil if that is not wanted.
	gradients func(grads, saved []*Tensor, wanted []bool) []*Tensor
	// composition computes the same outputs from primitives, for higher orders.
	composition func(inputs []*Tensor) []*Tensor
}

// finish is the exit of a fused op. If it records nothing, it releases the scratch.
func (f fusion) finish(op string, a attributes, outputs ...*Tensor) {
	mode, inputs := meet(f.inputs...), unwrap(f.inputs)
	if !core.Records(mode, inputs...) {
		core.FinishJoint(op, a, mode, unwrap(outputs), inputs, nil, nil)
		release(f.scratch...)
		return
	}
	gradients, composition := f.gradients, f.composition // so that the node does not hold f's tensors
	joint := &core.Joint{
		Gradients: func(grads, saved []*core.Tensor, wanted []bool) []*core.Tensor {
			return unwrap(gradients(wrap(grads), wrap(saved), wanted))
		},
		Composition: func(inputs []*core.Tensor) []*core.Tensor {
			return unwrap(composition(wrap(inputs)))
		},
	}
	if !mode.Taped() {
		joint.Scratch = unwrap(f.scratch)
	}
	saved := appendUnwrapped(appendUnwrapped(unwrap(f.inputs), f.saves), f.scratch)
	core.FinishJoint(op, a, mode, unwrap(outputs), inputs, saved, joint)
}

// fused returns t's back end if it has the optional kernels K for t's dtype.
func fused[K any](t *Tensor) (kernel K, ok bool) {
	kernel, ok = t.backend().(K)
	return kernel, ok && t.backend().Fuses(prim.FamilyOf[K]{}, t.core().DType())
}

// release hands back the memory of temporaries that nothing has saved or seen.
func release(temporaries ...*Tensor) {
	for _, t := range temporaries {
		if t != nil {
			t.core().Storage().Release()
		}
	}
}

func unwrap(tensors []*Tensor) []*core.Tensor {
	return appendUnwrapped(make([]*core.Tensor, 0, len(tensors)), tensors)
}

func appendUnwrapped(to []*core.Tensor, tensors []*Tensor) []*core.Tensor {
	for _, t := range tensors {
		to = append(to, t.core())
	}
	return to
}

func wrap(tensors []*core.Tensor) []*Tensor {
	wrapped := make([]*Tensor, len(tensors))
	for i, t := range tensors {
		wrapped[i] = (*Tensor)(t)
	}
	return wrapped
}
