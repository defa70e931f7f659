package core

import (
	"cmp"
	"slices"
	"strings"
)

// A Call is one op that has run. Every op that calls a kernel, makes a view or copies values
// to or from Go ends in one, whether or not it has a derivative. Other ops are made of those.
//
// An op that is computed by others but has a derivative of its own, as LogSigmoid does, comes
// after them and has the same output as the last.
type Call struct {
	Op string
	// Inputs has nil for an optional one that is absent. An op in place has its target first.
	Inputs, Outputs []*Tensor
	// Attributes are the arguments that are no tensors, except the outputs' own dtypes and shapes.
	Attributes []Attribute
	// Summary marks a call of [Summarize], which only an export sees.
	Summary bool
}

// An Attribute is a named argument of an op.
type Attribute struct {
	Name   string
	Ints   []int
	Floats []float64
}

// An Observer sees each Call under its mark, in the goroutine that made it. It must run no op.
type Observer func(Call)

// ObserverMark shows ops to observer, and to the observers of the calls around it.
func ObserverMark(observer Observer) *Mark {
	mark := newMark(observerMark)
	mark.observer = observer
	return mark
}

// Observed reports whether an observer is in force under m.
func (m *Mode) Observed() bool { return m.inForce(observerMark) != nil }

// Observe shows a call without a derivative to the observers in force under m.
func (m *Mode) Observe(op string, attributes []Attribute, inputs, outputs []*Tensor) {
	m.inForce(observerMark).show(op, attributes, inputs, outputs)
}

// show does nothing for a nil mark. It returns where the op was called, if its derivative is to
// be checked for NaN or timed. It copies all arguments, so that an op can keep them on its stack.
func (m *Mark) show(op string, attributes []Attribute, inputs, outputs []*Tensor) (site *Site) {
	if m == nil {
		return nil
	}
	call := newCall(op, attributes, inputs, outputs)
	var span *Span
	for ; m != nil; m = m.outer {
		if m.expired.Load() {
			continue
		}
		if m.observer(call); m.checksDerivatives {
			site = here()
		}
		if m.timeline != nil && span == nil {
			span = m.timeline.add(call)
		}
	}
	if span != nil {
		site = cmp.Or(site, &Site{})
		site.span = span
	}
	return site
}

func newCall(op string, attributes []Attribute, inputs, outputs []*Tensor) Call {
	call := Call{
		Op: op, Inputs: append([]*Tensor(nil), inputs...),
		Outputs: append([]*Tensor(nil), outputs...),
	}
	for _, a := range attributes {
		call.Attributes = append(call.Attributes,
			Attribute{
				strings.Clone(a.Name), append([]int(nil), a.Ints...),
				append([]float64(nil), a.Floats...),
			})
	}
	return call
}

// computes reports whether the call gave out values from those of tensors: it is neither a
// view, which may well show memory that is still to be filled, nor made from nothing.
func (c Call) computes(out *Tensor) bool {
	isView := slices.ContainsFunc(c.Inputs, func(in *Tensor) bool {
		return in != nil && in.storage == out.storage
	})
	return len(c.Inputs) > 0 && (!isView || c.Inputs[0] == out)
}
