// Package engine turns a graph into a list of steps, and runs them. What each op does is in
// package ops.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

// An Op reads the attributes of a node when the model is loaded, and returns what runs it.
type Op func(n *Node) func(c Call)

// A Definition is an op, and the nodes that it takes.
type Definition struct {
	Op Op
	// Since is the first opset that it follows.
	Since int
	// Inputs and Outputs are the most that a node may have. Any means no limit.
	Inputs, Outputs int
}

// Any is a count without a limit.
const Any = 1 << 30

// A Table has the definitions by ir.Node.Op.
type Table map[string]Definition

// A Program is a compiled graph. It holds no tensor, and any number of goroutines may run it.
type Program struct {
	// Stored lists the initializers and constants that it reads.
	Stored []*Stored
	// Varies says that the same inputs may give other outputs.
	Varies bool
	main   *Body
	bySlot map[int]*Stored
	slots  int
}

// Stored is an initializer or a constant.
type Stored struct {
	Value *ir.Value
	// Fixed says that some op takes it as a setting, not as a weight.
	Fixed bool
	slot  int
	dtype tensor.DType
}

// A Body is one graph of a program.
type Body struct {
	inputs, outputs []int // slots of a frame
	steps           []step
	leftOver        []int          // its own values that are alive at its end
	declared        []*onnxpb.Type // of the outputs
}

// Inputs returns how many values the body takes.
func (b *Body) Inputs() int { return len(b.inputs) }

// Outputs returns how many values the body gives.
func (b *Body) Outputs() int { return len(b.outputs) }

// Declared returns what the file says of an output, with 0 for a size that it leaves open.
func (b *Body) Declared(output int) (dtype tensor.DType, shape []int, known bool) {
	t := b.declared[output]
	if t == nil || t.Tensor == nil {
		return dtype, nil, false
	}
	for _, dim := range cmp.Or(t.Tensor.Shape, &onnxpb.Shape{}).Dims {
		shape = append(shape, int(*cmp.Or(dim.Size, new(int64))))
	}
	dtype, err := t.Tensor.DType.Strut()
	return dtype, shape, err == nil
}

type step struct {
	node            string
	run             func(Call)
	inputs, outputs []int
	lastUses        []int // slots that no later step reads
	mayRunOnHost    bool
}

const noSlot = -1

// A Fault is a node that cannot be followed.
type Fault struct {
	Node  *ir.Node
	Cause error
}

// Compile returns the program of g, or all nodes that stand in the way. A node in own has that
// op, whatever its name.
func Compile(g *ir.Graph, ops Table, own map[*ir.Node]Op) (*Program, []Fault) {
	c := &compiler{ops: ops, own: own, slots: map[*ir.Value]int{}, stored: map[*ir.Value]*Stored{}}
	c.program.bySlot = map[int]*Stored{}
	c.program.main = c.body(g)
	if c.faults != nil {
		return nil, c.faults
	}
	c.program.slots = len(c.slots)
	c.planWeightReleases(g)
	return new(c.program), nil
}

type compiler struct {
	ops     Table
	own     map[*ir.Node]Op
	program Program
	slots   map[*ir.Value]int
	stored  map[*ir.Value]*Stored
	faults  []Fault
}

func (c *compiler) slotsOf(values []*ir.Value) []int {
	slots := make([]int, len(values))
	for i, v := range values {
		slot, known := c.slots[v]
		switch {
		case v == nil:
			slot = noSlot
		case !known:
			slot = len(c.slots)
			if c.slots[v] = slot; v.Stored != nil {
				c.stored[v] = &Stored{Value: v, slot: slot, dtype: v.Stored.DType()}
				c.program.bySlot[slot] = c.stored[v]
				c.program.Stored = append(c.program.Stored, c.stored[v])
			}
		}
		slots[i] = slot
	}
	return slots
}

func (c *compiler) body(g *ir.Graph) *Body {
	b := &Body{inputs: c.slotsOf(g.Inputs), outputs: c.slotsOf(g.Outputs)}
	for _, v := range g.Outputs {
		b.declared = append(b.declared, v.Declared)
	}
	for _, n := range g.Nodes {
		s := step{node: n.String(), inputs: c.slotsOf(n.Inputs), outputs: c.slotsOf(n.Outputs)}
		s.mayRunOnHost = slices.Contains(hostOps, n.Op)
		var err error
		if s.run, err = c.build(n); err != nil {
			c.faults = append(c.faults, Fault{n, err})
		}
		b.steps = append(b.steps, s)
	}
	c.planReleases(g, b)
	return b
}

// planReleases has each value of g dropped after the step that is the last to read it.
func (c *compiler) planReleases(g *ir.Graph, b *Body) {
	own, last := slices.Clone(g.Inputs), map[*ir.Value]int{}
	for i, n := range g.Nodes {
		for v := range n.Reads() {
			last[v] = i
		}
		for _, v := range n.Outputs {
			if v != nil {
				own, last[v] = append(own, v), i
			}
		}
	}
	for _, v := range g.Outputs {
		delete(last, v)
	}
	for _, v := range own {
		if i, released := last[v]; released {
			b.steps[i].lastUses = append(b.steps[i].lastUses, c.slots[v])
		} else {
			b.leftOver = append(b.leftOver, c.slots[v])
		}
	}
}

// planWeightReleases has the main graph drop each weight after its last use too, since what was
// read may be a dense or converted copy.
func (c *compiler) planWeightReleases(g *ir.Graph) {
	seen := map[*ir.Value]bool{}
	for _, v := range g.Outputs {
		seen[v] = true
	}
	for i, n := range slices.Backward(g.Nodes) {
		for v := range n.Reads() {
			if s := &c.program.main.steps[i]; v.Changes && !seen[v] {
				s.lastUses, seen[v] = append(s.lastUses, c.slots[v]), true
			}
		}
	}
}

func (c *compiler) build(source *ir.Node) (run func(Call), err error) {
	definition, known := c.ops[source.Op]
	if op := c.own[source]; op != nil {
		definition, known = Definition{Op: op, Inputs: Any, Outputs: Any}, true
	}
	switch {
	case !known:
		return nil, errors.New("the op is not supported")
	case source.Opset < definition.Since:
		return nil, fmt.Errorf("the op is supported from opset %d, and this is %d",
			definition.Since, source.Opset)
	case len(source.Inputs) > definition.Inputs || len(source.Outputs) > definition.Outputs:
		return nil, fmt.Errorf("at most %d inputs and %d outputs are supported",
			definition.Inputs, definition.Outputs)
	}
	for _, v := range source.Inputs {
		if v != nil && v.Unsupported != nil {
			return nil, fmt.Errorf("the input %q: %w", v.Name, v.Unsupported)
		}
	}
	defer func() {
		thrown := recover()
		if refused, ok := thrown.(refusal); ok {
			err = refused.error
		} else if thrown != nil {
			err = fmt.Errorf("its attributes make no sense: %v", thrown)
		}
	}()
	n := &Node{Opset: source.Opset, source: source, compiler: c}
	run = definition.Op(n)
	for _, a := range source.Attributes {
		if !slices.Contains(n.read, a.Name) {
			return nil, fmt.Errorf("the attribute %q is not supported", a.Name)
		}
	}
	c.program.Varies = c.program.Varies || n.varies
	for _, i := range n.fixed {
		if n.HasInput(i) && c.stored[source.Inputs[i]] != nil {
			c.stored[source.Inputs[i]].Fixed = true
		}
	}
	return run, nil
}
