package core

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// A Partial is the derivative of an op with respect to one input, and the
// tensors that it reads. They are saved only if that input needs a gradient.
type Partial struct {
	Input *Tensor
	Rule  Rule
	Saved [RuleSaves]*Tensor
}

// Records reports whether an op on inputs, under mode, joins the graph.
func Records(mode *Mode, inputs ...*Tensor) bool {
	return slices.ContainsFunc(inputs, (*Tensor).RequiresGrad) && !mode.NoGrad()
}

// Record gives out, the new result of op, its history.
func Record(op string, out *Tensor, partials ...Partial) {
	if n := ruleNode(op, out, out.mode, partials); n != nil {
		out.setHistory(&n.Outputs[0])
	}
}

func (t *Tensor) setHistory(o *Output) {
	if t.base != nil {
		o.Node.follows = t.base.history.Load()
	}
	t.history.Store(o)
}

// ruleNode returns the node for an op with one output, or nil if none is needed.
func ruleNode(op string, out *Tensor, mode *Mode, partials []Partial) *Node {
	var site *Site
	if mode.inForce(nanMark) != nil {
		inputs := make([]*Tensor, len(partials))
		for i, p := range partials {
			inputs[i] = p.Input
		}
		site = watch([]*Tensor{out}, inputs)
	}
	var inputs operands
	for i := range partials {
		inputs.add(partials[i].Input)
	}
	if !out.dtype.IsFloat() || !inputs.decide(mode, out) {
		return nil
	}
	n := newNode(op, out)
	n.Site = site
	for i := range partials {
		p := &partials[i]
		if !p.Input.RequiresGrad() {
			continue
		}
		first := len(n.saved)
		for _, t := range p.Saved {
			if t != nil {
				n.saved = append(n.saved, save(t))
			}
		}
		n.consume(Input{From: p.Input.History(), Rule: p.Rule, first: int32(first), end: int32(len(n.saved))})
	}
	n.complete(mode, inputs)
	return n
}

// complete applies mode to a node that has its inputs and saved tensors.
func (n *Node) complete(mode *Mode, inputs operands) {
	if err := inputs.withheld.fault(); err != nil {
		n.fault = new(err)
	}
	if dtype, _ := mode.Precision(); dtype == prim.Float16 {
		n.widen()
	}
	mode.inForce(tapeMark).takeSaved(n)
}

// watch checks an op that runs under a NaN mark and returns its site. A view
// computes nothing, and may well show memory that is still to be filled.
func watch(outputs, inputs []*Tensor) *Site {
	for _, out := range outputs {
		if out.base == nil || slices.Contains(inputs, out) {
			refuseNaN(out, inputs)
		}
	}
	return here()
}

// RecordPart gives the view out its history as a part of input.
func RecordPart(op string, out, input *Tensor, placement *Placement) {
	n := newNode(op, out)
	n.Placement = placement
	n.consume(Input{From: input.History()})
	out.setHistory(&n.Outputs[0])
}

// RecordJoint gives the outputs of op their history. An input or a saved tensor
// may be nil. An output that is also an input was changed in place.
func RecordJoint(op string, mode *Mode, outputs, inputs, saved []*Tensor, joint *Joint) {
	var site *Site
	if mode.inForce(nanMark) != nil {
		site = watch(outputs, inputs)
	}
	var all operands
	for _, input := range inputs {
		all.add(input)
	}
	if !all.decide(mode, outputs...) {
		return
	}
	n := newNode(op, outputs...)
	n.Joint, n.Site = joint, site
	for _, input := range inputs {
		var from *Output
		if input.RequiresGrad() {
			from = input.History()
		}
		n.consume(Input{From: from})
	}
	for _, t := range saved {
		n.saved = append(n.saved, save(t))
	}
	n.complete(mode, all)
	for i, out := range outputs {
		switch {
		case !out.dtype.IsFloat():
		case slices.Contains(inputs, out):
			out.rewriteHistory(&n.Outputs[i])
		default:
			out.setHistory(&n.Outputs[i])
		}
	}
}
