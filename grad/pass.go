package grad

import (
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// A pass is one backward pass. All its state is here and none in the graph, so
// passes in several goroutines can share nodes.
//
// For loss = x.Mul(w).Sum(), plan lists the leaf w, then Mul, then Sum. Run gives Sum the
// gradient 1 and steps through the list backward: Sum delivers ones to Mul, Mul delivers x
// to w, and w adds that to its Grad. A node steps only after all that use its result.
type pass struct {
	options
	roots       []*core.Output
	accumulates *core.Pass                      // into leaves, if not nil
	captured    map[*core.Output]*tensor.Tensor // the gradients that Of wants
	watchNaN    bool

	tasks    []task // each after its inputs, so they run last to first
	position map[*core.Node]int32

	// Without CreateGraph the gradients carry mode, which stops
	// recording and puts their storage into arena.
	mode  *core.Mode
	arena core.Arena

	results []*tensor.Tensor // of the running node, one per input
	// savedRoom serves each rule in turn for what forRule would allocate. No gradient is a
	// view of a saved tensor.
	savedRoom [core.RuleSaves]core.Tensor
}

// A task is a node, and the gradients of its outputs as far as they have arrived.
type task struct {
	node  *core.Node
	grads []*tensor.Tensor
	// A node runs if a wanted gradient lies beyond it. It is needed if it runs, or is itself
	// wanted, as a leaf is.
	runs, needed bool
	arrivals     int32 // of gradients so far
	// inBuffer is the one of grads that lies in a gradientBuffer and has been shown to nobody,
	// so that the next view may add to it in place. Under CreateGraph nothing else can tell
	// that, since no references are counted.
	inBuffer *tensor.Tensor
}

func newPass(op string, outputs []*tensor.Tensor, o options) (*pass, error) {
	if o.outputGrads == nil {
		o.outputGrads = make([]*tensor.Tensor, len(outputs))
	}
	if culprit, err := checkRoots(outputs, o.outputGrads); err != nil {
		return nil, core.NewError(op, err, inner.Of(culprit))
	}
	p := &pass{options: o}
	for _, out := range outputs {
		p.roots = append(p.roots, inner.Of(out).History())
	}
	return p, nil
}

// plan orders the graph and finds the nodes that lead to a wanted one.
func (p *pass) plan(wanted func(*core.Node) bool) {
	var order []*core.Node
	order, p.position = core.PostOrder(p.roots...)
	p.tasks = make([]task, len(order))
	slots := make([]*tensor.Tensor, len(order))
	for i, n := range order {
		t := task{node: n, grads: slots[i : i+1]}
		if len(n.Outputs) > 1 {
			t.grads = make([]*tensor.Tensor, len(n.Outputs))
		}
		t.runs = slices.ContainsFunc(n.Inputs, p.wants)
		t.needed = t.runs || wanted(n)
		p.tasks[i] = t
		n.Position.Store(int32(i))
		p.watchNaN = p.watchNaN || n.ChecksNaN()
	}
}

func (p *pass) taskOf(o *core.Output) *task {
	if i := int(o.Node.Position.Load()); i < len(p.tasks) && p.tasks[i].node == o.Node {
		return &p.tasks[i]
	}
	return &p.tasks[p.position[o.Node]]
}

func (p *pass) wants(input core.Input) bool {
	return input.From != nil && p.taskOf(input.From).needed
}

func (p *pass) run() error {
	for _, t := range p.tasks {
		if !t.runs {
			continue
		}
		if err := t.node.Check(p.wants); err != nil {
			return err
		}
	}
	// A derivative follows its op, whatever mode the caller is in.
	defer core.Suspend()()
	if p.createGraph {
		_, leave := core.ModeOf().Enter(
			core.GradMark(), core.PrecisionMark(prim.Float32), core.TF32Mark(false))
		defer leave()
	} else {
		noGrad, scope := core.NoGradMark(), core.ScopeMark(&p.arena)
		defer noGrad.Expire()
		defer scope.Expire()
		p.mode = core.ModeOf(noGrad, scope)
	}
	return tensor.Try(func() {
		for i, root := range p.roots {
			seed := p.outputGrads[i]
			if seed == nil {
				seed = allocate(root, root.Layout.RowMajor(), p.mode).Fill(1)
			}
			p.deliver(root, p.hold(conform(p.forRule(seed), root)))
		}
		for i := len(p.tasks) - 1; i >= 0; i-- {
			p.step(&p.tasks[i])
		}
	})
}

// step takes the finished gradients of one node and sends them on to its inputs.
func (p *pass) step(t *task) {
	n, arrived := t.node, false
	if n.Site != nil && t.runs {
		defer n.TimeDerivative()()
	}
	for i, g := range t.grads {
		if g != nil && t.needed {
			o := &n.Outputs[i]
			t.grads[i], arrived = p.finish(o, p.converted(g, tensor.DType(o.DType))), true
		}
	}
	p.results = p.results[:0]
	for range n.Inputs {
		p.results = append(p.results, nil)
	}
	switch {
	case !arrived:
	case n.Leaf != nil && p.accumulates != nil:
		p.accumulate(n, t.grads[0])
	case t.runs:
		p.differentiate(n, t.grads)
	}

	// Hold the results before letting go of the gradients, which may be the same.
	for i, g := range p.results {
		if g != nil {
			if p.watchNaN {
				refuseNaN(n, g)
			}
			p.results[i] = p.hold(conform(g, n.Inputs[i].From))
		}
	}
	for i, g := range t.grads {
		p.drop(g)
		t.grads[i] = nil
	}
	for i, g := range p.results {
		if g != nil {
			p.deliver(n.Inputs[i].From, g)
		}
	}
	if t.runs && !p.retain {
		n.Release()
	}
	t.node, t.inBuffer = nil, nil
	p.arena.Sweep()
}

// finish shows the whole gradient of o to its hooks, and to Of if it is wanted.
func (p *pass) finish(o *core.Output, g *tensor.Tensor) *tensor.Tensor {
	for _, hook := range o.Hooks() {
		p.taskOf(o).inBuffer = nil
		instead := inner.Public((*hook)(inner.Of(p.forUser(g))))
		if instead == nil {
			continue
		}
		if !slices.Equal(instead.Shape(), o.Layout.Shape) {
			cause := fmt.Errorf("returned a gradient of another shape for %s", o.Node.Op)
			panic(core.NewError("Hook", cause, inner.Of(g), inner.Of(instead)))
		}
		g = p.hold(conform(p.forRule(instead), o)) // the old one went to the hook, so it is not held
	}
	if _, wanted := p.captured[o]; wanted {
		p.captured[o] = p.forOf(g, o)
	}
	return g
}

// accumulate adds g to the gradient of a leaf.
func (p *pass) accumulate(n *core.Node, g *tensor.Tensor) {
	n.Leaf.Add(p.accumulates, func(old, wide *core.Tensor) (_, _ *core.Tensor) {
		sum := inner.Public(old)
		switch {
		case sum == nil:
			return inner.Of(p.standalone(g, &n.Outputs[0])), nil
		case p.createGraph || sum.RequiresGrad():
			return inner.Of(allocate(&n.Outputs[0], old.Layout(), nil).CopyFrom(sum.Add(g))), nil
		case !old.DType().IsHalf():
			return inner.Of(sum.AddInPlace(g)), nil
		case wide == nil:
			wide = inner.Of(sum.To(tensor.Float32))
		}
		return inner.Of(sum.CopyFrom(inner.Public(wide).AddInPlace(g))), wide
	})
	if n.Leaf.Accumulated != nil {
		n.Leaf.Accumulated()
	}
}

func refuseNaN(n *core.Node, g *tensor.Tensor) {
	if !core.HasNaN(inner.Of(g)) {
		return
	}
	culprit := n.Op
	if n.ChecksNaN() {
		culprit = n.Site.String()
	}
	cause := fmt.Errorf("the derivative of %s produced a %w", culprit, ErrNaN)
	panic(core.NewError("backward of "+n.Op, cause, inner.Of(g)))
}
