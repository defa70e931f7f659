package grad

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// This file is views.go for a real view of a complex base, or the reverse. Their gradients share
// a real buffer, in which the complex one lies as pairs.

func isComplex(o *core.Output) bool { return o.DType.IsComplex() }

// inPairs returns placement in real numbers, and what a buffer for it is like.
func inPairs(placement *core.Placement, whole *core.Output) (*core.Placement, *core.Output) {
	paired := *placement
	if isComplex(whole) {
		paired.Whole = paired.Whole.Pairs()
	} else {
		paired.Part = paired.Part.Pairs()
	}
	return &paired, &core.Output{Backend: whole.Backend, DType: whole.DType.Real()}
}

// pairs returns a complex t as a real view [..., 2], and any other t itself.
func pairs(t *tensor.Tensor) *tensor.Tensor {
	if t.DType().IsComplex() {
		return t.ViewAsReal()
	}
	return t
}

// unpaired is the reverse of pairs, for a tensor that had dtype. It copies.
func unpaired(t *tensor.Tensor, dtype prim.DType) *tensor.Tensor {
	if dtype.IsComplex() {
		return t.Clone().ViewAsComplex()
	}
	return t.Clone()
}

func (p *pass) differentiateMixedView(n *core.Node, g *tensor.Tensor) {
	whole := n.Inputs[0].From
	placement, like := inPairs(n.Placement, whole)
	p.results[0] = unpaired(p.sumAtSharedOffsets(placement, pairs(g), like), whole.DType)
}

func (p *pass) differentiateMixedWrite(n *core.Node, g *tensor.Tensor) {
	whole, written := &n.Outputs[0], n.Inputs[1].From
	placement, like := inPairs(n.Placement, whole)
	b := p.zeroBuffer(placement, like, like.DType)
	b.at(placement.Whole).CopyFrom(pairs(g))
	if p.wants(n.Inputs[1]) {
		p.results[1] = unpaired(b.at(placement.Part), written.DType)
	}
	if p.wants(n.Inputs[0]) {
		b.at(placement.Part).Zero()
		p.results[0] = unpaired(b.at(placement.Whole), whole.DType)
	}
}
