package grad

import (
	"errors"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// differentiate puts into p.results the gradients of those inputs of n that are wanted.
func (p *pass) differentiate(n *core.Node, grads []*tensor.Tensor) {
	switch {
	case n.Joint != nil:
		p.joint(n, grads)
	case n.Placement == nil:
		p.rules(n, grads[0])
	case n.Placement.Written:
		p.differentiateWrite(n, grads[0])
	default:
		p.differentiateView(n, grads[0])
	}
}

func (p *pass) rules(n *core.Node, g *tensor.Tensor) {
	for i, input := range n.Inputs {
		if !p.wants(input) {
			continue
		}
		var saved [core.RuleSaves]*core.Tensor
		for j, t := range p.unpack(n, i, saved[:0]) {
			if saved[j] = t; !p.createGraph {
				saved[j] = t.DetachInto(&p.savedRoom[j], p.mode)
			}
		}
		p.results[i] = inner.Public(input.Rule.Gradient(inner.Of(g), saved))
	}
}

func (p *pass) unpack(n *core.Node, input int, into []*core.Tensor) []*core.Tensor {
	saved, err := n.Unpack(into, input)
	if err != nil {
		panic(err)
	}
	for i, t := range saved {
		if n.Widened && t != nil && t.DType() == prim.Float16 {
			saved[i] = inner.Of(p.forRule(inner.Public(t)).To(tensor.Float32))
		}
	}
	return saved
}

func (p *pass) joint(n *core.Node, grads []*tensor.Tensor) {
	wanted := make([]bool, len(n.Inputs))
	for i, input := range n.Inputs {
		wanted[i] = p.wants(input)
	}
	saved := publicAll(p.unpack(n, 0, nil))

	var results []*tensor.Tensor
	switch {
	case n.Joint.FirstOrderOnly && p.createGraph:
		panic(core.NewError("backward of "+n.Op, errors.New("it cannot be differentiated twice, since it saved a tensor "+
			"that is neither an input nor an output; "+
			"compute that in Backward, or save it with SaveConstant")))
	case n.Joint.Composition != nil && p.createGraph:
		results = throughComposition(n.Joint, saved[:len(wanted)], grads, wanted)
	case n.Joint.Exposed:
		userGrads, userSaved := mapped(grads, p.forUser), mapped(saved, p.forUser)
		results = publicAll(n.Joint.Gradients(innerAll(userGrads), innerAll(userSaved), wanted))
		results = mapped(results, p.forRule)
	default:
		results = publicAll(n.Joint.Gradients(innerAll(grads), innerAll(mapped(saved, p.forRule)), wanted))
	}
	for i, g := range results {
		if wanted[i] {
			p.results[i] = g
		}
	}
}

// throughComposition differentiates a fused op by running it again as the ops
// that it stands for, so that the result can be differentiated in turn.
func throughComposition(
	joint *core.Joint, inputs, grads []*tensor.Tensor, wanted []bool,
) []*tensor.Tensor {
	var variables []*tensor.Tensor
	for i, input := range inputs {
		if wanted[i] {
			// An alias of its own keeps apart inputs that are equal or depend on each other.
			inputs[i] = inner.Public(inner.Of(input).Alias(inner.Of(input).Mode()))
			variables = append(variables, inputs[i])
		}
	}
	var outputs, outputGrads []*tensor.Tensor
	for i, out := range publicAll(joint.Composition(innerAll(inputs))) {
		if grads[i] != nil && out.RequiresGrad() {
			outputs, outputGrads = append(outputs, out), append(outputGrads, grads[i])
		}
	}
	results, err := gradientsOf(outputs, variables,
		options{createGraph: true, retain: true, outputGrads: outputGrads})
	if err != nil {
		panic(err)
	}
	for i := range wanted {
		if !wanted[i] {
			results = slices.Insert(results, i, nil)
		}
	}
	return results
}

// conform undoes broadcasting, type promotion and moves: it gives g the shape,
// dtype and device of o.
func conform(g *tensor.Tensor, o *core.Output) *tensor.Tensor {
	if t := inner.Of(g); t.Layout() == o.Layout && t.DType() == o.DType && t.Backend() == o.Backend {
		return g
	}
	if !isComplex(o) {
		g = g.Real()
	}
	g = g.SumTo(o.Layout.Shape...).To(tensor.DType(o.DType))
	if inner.Of(g).Backend() != o.Backend {
		g = g.ToDevice(allocate(o, prim.RowMajor(0), nil).Device())
	}
	return g
}
