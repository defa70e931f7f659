package core

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// A Partial is one input of an op. If it has a Rule, that is the derivative with respect to it,
// with the tensors that it reads. They are saved only if the input needs a gradient.
type Partial struct {
	Input *Tensor
	Rule  Rule
	Saved [RuleSaves]*Tensor
}

// Records reports whether an op on inputs, under mode, joins the graph.
func Records(mode *Mode, inputs ...*Tensor) bool {
	return slices.ContainsFunc(inputs, (*Tensor).RequiresGrad) && !mode.NoGrad()
}

// Finish ends an op with the new result out: it shows the op to observers, and
// gives out its history.
func Finish(op string, attributes []Attribute, out *Tensor, partials ...Partial) {
	if n := finish(op, attributes, out, out.mode, partials); n != nil {
		out.setHistory(&n.Outputs[0])
	}
}

func (t *Tensor) setHistory(o *Output) {
	if t.base != nil {
		o.Node.follows = t.base.history.Load()
	}
	t.history.Store(o)
}

// finish returns the node for an op with one output, or nil if none is needed.
func finish(op string, attributes []Attribute, out *Tensor, mode *Mode, partials []Partial) *Node {
	var site *Site
	if observer := mode.inForce(observerMark); observer != nil {
		inputs := make([]*Tensor, len(partials))
		for i, p := range partials {
			inputs[i] = p.Input
		}
		site = observer.show(op, attributes, inputs, []*Tensor{out})
	}
	var inputs operands
	for i := range partials {
		if partials[i].Rule != nil {
			inputs.add(partials[i].Input)
		}
	}
	if !out.dtype.Is(prim.Differentiable) || !inputs.decide(mode, out) {
		return nil
	}
	n := newNode(op, out)
	n.Site = site
	for i := range partials {
		p := &partials[i]
		if p.Rule == nil || !p.Input.RequiresGrad() {
			continue
		}
		first := len(n.saved)
		for _, t := range p.Saved {
			if t != nil {
				n.saved = append(n.saved, save(t))
			}
		}
		n.consume(Input{
			From: p.Input.History(), Rule: p.Rule, first: int32(first), end: int32(len(n.saved)),
		})
	}
	n.complete(mode, inputs)
	return n
}

// complete applies mode to a node that has its inputs and saved tensors.
func (n *Node) complete(mode *Mode, inputs operands) {
	if inputs.withheld != nil {
		n.fault = inputs.withheld.fault()
	}
	if mode.isPlain() {
		return
	}
	if dtype, _ := mode.Precision(); dtype == prim.Float16 {
		n.widen()
	}
	mode.inForce(tapeMark).takeSaved(n)
}

// RecordPart gives the view out, whose op has finished, its history as a part of input.
func RecordPart(op string, out, input *Tensor, placement *Placement) {
	n := newNode(op, out)
	n.Placement = placement
	n.consume(Input{From: input.History()})
	out.setHistory(&n.Outputs[0])
}

// FinishJoint is Finish for an op with one derivative for all its inputs. An input or a saved
// tensor may be nil. An output that is also an input was changed in place.
func FinishJoint(
	op string, attributes []Attribute, mode *Mode, outputs, inputs, saved []*Tensor, joint *Joint,
) {
	site := mode.inForce(observerMark).show(op, attributes, inputs, outputs)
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
		case !out.dtype.Is(prim.Differentiable):
		case slices.Contains(inputs, out):
			out.rewriteHistory(&n.Outputs[i])
		default:
			out.setHistory(&n.Outputs[i])
		}
	}
}
