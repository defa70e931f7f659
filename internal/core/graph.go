package core

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// A Node is one recorded op. Its derivative is one of: a Rule on each input, a
// Joint, or a Placement. A node with a Leaf ends the graph instead.
type Node struct {
	Op      string
	Inputs  []Input
	Outputs []Output

	Joint     *Joint
	Placement *Placement
	Leaf      *Leaf
	// Site is where the op was called, known only under a NaN mark.
	Site *Site

	// fault, if set, is why a backward pass through the node would be wrong.
	fault error
	// Widened says that the derivative reads float16 tensors in float32; see [Node.widen].
	Widened bool

	// Position is where the latest backward pass put the node. Another may be running,
	// so it is only a guess that saves a lookup.
	Position atomic.Int32

	// follows is, for a view, the history that its base had at the time.
	follows *Output
	// lineage is a random number for a leaf, and else the sum over the inputs. It is
	// the same for a computation that is repeated, in whatever order.
	lineage uint64

	mu       sync.Mutex
	saved    []Saved
	released bool
	depth    int32 // of the longest path to a leaf

	// Room for the common case, which then takes one allocation.
	inputs  [2]Input
	outputs [1]Output
	saves   [2]Saved
}

// An Input links a node to the output that it consumed.
type Input struct {
	From *Output // nil if no gradient is needed
	Rule Rule
	// The node's saved tensors from first up to end are for Rule.
	first, end int32
}

// An Output is one result of a node: the history of a tensor.
type Output struct {
	Node    *Node
	Layout  *prim.Layout
	Backend kernels.Backend
	hooks   atomic.Pointer[[]*Hook]
	Index   int32
	DType   prim.DType // of the gradient
	widened bool       // the tensor is float16, and its gradient float32
}

func (o *Output) describe(t *Tensor) { o.Layout, o.Backend, o.DType = t.layout, t.Backend(), t.dtype }

// RuleSaves is the most tensors that one Rule can save.
const RuleSaves = 3

// A Rule gives one input's gradient from the output's. The result may still
// have the output's broadcast shape and dtype.
type Rule interface {
	Gradient(g *Tensor, saved [RuleSaves]*Tensor) *Tensor
}

type identity struct{}

func (identity) Gradient(g *Tensor, _ [RuleSaves]*Tensor) *Tensor { return g }

// A Joint derivative gives the gradients of all inputs at once.
type Joint struct {
	// Gradients gets nil for an output that was not used, and may return nil
	// for an input that is not wanted.
	Gradients func(grads, saved []*Tensor, wanted []bool) []*Tensor
	// Composition, if set, recomputes the outputs from the inputs, which are the
	// first saved tensors, in ops that can be differentiated again. Higher
	// orders go through it instead of Gradients.
	Composition func(inputs []*Tensor) []*Tensor
	// Scratch is released with the node. Nothing but Gradients may see it.
	Scratch []*Tensor
	// Exposed says that Gradients is a user's code, which may keep what it sees.
	Exposed bool
	// FirstOrderOnly says that differentiating Gradients would miss a term.
	FirstOrderOnly bool
}

// A Placement is the derivative of a view, or of a write through one: where in
// one buffer the whole lies, and where the part.
type Placement struct {
	Whole, Part *prim.Layout
	// Written says that the node's output is its first input, the whole, with the
	// part replaced by its second. Otherwise the output is that part of the input.
	Written bool
}

func newNode(op string, outputs ...*Tensor) *Node {
	n := &Node{Op: op}
	n.Inputs, n.saved, n.Outputs = n.inputs[:0], n.saves[:0], n.outputs[:]
	if len(outputs) != 1 {
		n.Outputs = make([]Output, len(outputs))
	}
	for i, t := range outputs {
		n.Outputs[i].Node, n.Outputs[i].Index = n, int32(i)
		n.Outputs[i].describe(t)
	}
	return n
}

// consume adds an input to n.
func (n *Node) consume(input Input) {
	n.Inputs = append(n.Inputs, input)
	if input.From != nil {
		n.lineage += input.From.Node.lineage
		n.depth = max(n.depth, input.From.Node.depth+1)
		if input.From.widened {
			n.widen()
		}
	}
}

// widen gives the float16 outputs of n gradients in float32. Mixed precision needs that, since
// ordinary gradients are too small for float16, and so does all that goes on from its results.
func (n *Node) widen() {
	n.Widened = true
	for i := range n.Outputs {
		if o := &n.Outputs[i]; o.DType == prim.Float16 {
			o.DType, o.widened = prim.Float32, true
		}
	}
}

// History returns the output that t is, or nil if t needs no gradient. A view
// whose base was changed in place rebuilds its history here; goroutines that
// race to do so agree on one.
func (t *Tensor) History() *Output {
	own := t.history.Load()
	if t.base == nil || t.untracked {
		return own
	}
	whole := t.base.history.Load()
	if whole == nil {
		return nil
	}
	if own != nil && own.Node.follows == whole {
		return own
	}
	n := newNode("View", t)
	n.consume(Input{From: whole})
	n.Placement, n.follows = &Placement{Whole: t.base.layout, Part: t.layout}, whole
	t.history.CompareAndSwap(own, &n.Outputs[0])
	return t.history.Load()
}

// RequiresGrad reports whether ops on t are recorded. A nil t needs no gradient.
func (t *Tensor) RequiresGrad() bool {
	return t != nil && !t.untracked && t.root().history.Load() != nil
}

// IsLeaf reports whether t has no history but, at most, its own gradient.
func (t *Tensor) IsLeaf() bool { return !t.RequiresGrad() || t.History().Node.Leaf != nil }

// PostOrder returns the nodes that roots depend on, each after all its inputs,
// and the position of each. It does not recurse, so any depth is fine.
func PostOrder(roots ...*Output) ([]*Node, map[*Node]int32) {
	type visit struct {
		node *Node
		next int
	}
	atLeast := 0 // growing these would cost a graph of small ops a tenth of its time
	for _, root := range roots {
		if root != nil {
			atLeast = max(atLeast, int(root.Node.depth)+1)
		}
	}
	order, stack := make([]*Node, 0, atLeast+atLeast/4), make([]visit, 0, atLeast)
	position := make(map[*Node]int32, cap(order))
	enter := func(o *Output) {
		if o == nil {
			return
		}
		// The graph has no cycle, so a node on the stack is never met again.
		if _, done := position[o.Node]; !done {
			stack = append(stack, visit{node: o.Node})
		}
	}
	for _, root := range roots {
		for enter(root); len(stack) > 0; {
			top := &stack[len(stack)-1]
			if top.next < len(top.node.Inputs) {
				top.next++
				enter(top.node.Inputs[top.next-1].From)
				continue
			}
			position[top.node] = int32(len(order))
			order = append(order, top.node)
			stack = stack[:len(stack)-1]
		}
	}
	return order, position
}

// A Hook sees an output's gradient and may return another in its place.
type Hook func(g *Tensor) *Tensor

// Hooks returns the hooks on o, oldest first.
func (o *Output) Hooks() []*Hook {
	if hooks := o.hooks.Load(); hooks != nil {
		return *hooks
	}
	return nil
}

// AddHook attaches hook until remove is called.
func (o *Output) AddHook(hook Hook) (remove func()) {
	update := func(change func([]*Hook) []*Hook) {
		o.Node.mu.Lock()
		defer o.Node.mu.Unlock()
		o.hooks.Store(new(change(slices.Clone(o.Hooks()))))
	}
	update(func(hooks []*Hook) []*Hook { return append(hooks, &hook) })
	return func() {
		update(func(hooks []*Hook) []*Hook {
			return slices.DeleteFunc(hooks, func(h *Hook) bool { return h == &hook })
		})
	}
}
