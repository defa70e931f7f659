package rewrite

import (
	"cmp"
	"maps"
	"slices"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

// A kernel does the work of several nodes. Most shapes are known only in a run, so it returns nil
// if they do not suit it, and the nodes then run one by one.
type kernel func(c engine.Call) *tensor.Tensor

// A rule fuses what its pattern matches.
type rule struct {
	name    string
	pattern pattern
	// build returns the kernel and its inputs, or no kernel if the attributes do not suit it.
	build func(m *match) (kernel, []*ir.Value)
}

// rules run in this order. A later one sees the result of an earlier one as an op of that name.
var rules = []rule{
	geluRule, geluTanhRule, siluRule, layerNormRule, rmsNormRule, logSumExpRule,
	attentionRule, linearRule, convRule, embeddingRule, integerProductRule,
}

// fusedDomain stands before the name of a rule in its node's Op. No file can have such an op.
const fusedDomain = "fused "

// Fuse applies all rules to g, which must compile, and returns the ops of the new nodes.
func Fuse(g *ir.Graph) map[*ir.Node]engine.Op {
	f := fuser{ops: map[*ir.Node]engine.Op{}, originals: map[*ir.Node]*ir.Graph{}}
	graphs := g.Graphs()
	for _, r := range rules {
		f.countUses(graphs)
		for _, graph := range graphs {
			f.apply(r, graph)
		}
	}
	for _, graph := range graphs {
		for _, n := range graph.Nodes {
			if op := fuseReshape(n); op != nil {
				f.ops[n] = op
			}
		}
	}
	for n, body := range f.originals {
		n.Attributes = []*ir.Attribute{{
			Attribute: &onnxpb.Attribute{Name: "otherwise", Kind: onnxpb.KindGraph}, Body: body,
		}}
	}
	return f.ops
}

type fuser struct {
	ops       map[*ir.Node]engine.Op
	originals map[*ir.Node]*ir.Graph
	uses      map[*ir.Value]int
}

func (f *fuser) countUses(graphs []*ir.Graph) {
	f.uses = map[*ir.Value]int{}
	for _, g := range graphs {
		for _, v := range g.Outputs {
			f.uses[v]++
		}
		for _, n := range g.Nodes {
			for _, v := range n.Inputs {
				f.uses[v]++
			}
		}
	}
}

// apply goes from the outputs back, so that it finds the longest match first.
func (f *fuser) apply(r rule, g *ir.Graph) {
	free := map[*ir.Node]int{} // the position of each node that no match has taken
	for i, n := range g.Nodes {
		free[n] = i
	}
	m := &match{values: map[string]*ir.Value{}}
	for i, root := range slices.Backward(g.Nodes) {
		if root == nil || len(root.Outputs) != 1 || root.Outputs[0] == nil {
			continue
		}
		m.nodes = m.nodes[:0]
		clear(m.values)
		r.pattern(m, root.Outputs[0], func() bool {
			nodes := f.closedRegion(m.nodes, free)
			if nodes == nil {
				return false
			}
			run, inputs := r.build(m)
			isInside := func(v *ir.Value) bool { return v != nil && slices.Contains(nodes, v.Producer) }
			if run == nil || slices.ContainsFunc(inputs, isInside) {
				return false
			}
			for _, n := range nodes {
				g.Nodes[free[n]] = nil
				delete(free, n)
			}
			g.Nodes[i] = f.replace(r.name, nodes, run, inputs)
			return true
		})
	}
	g.Nodes = slices.DeleteFunc(g.Nodes, func(n *ir.Node) bool { return n == nil })
}

// closedRegion returns matched in the graph's order, or nil unless all are free and nothing else
// reads any result but the last.
func (f *fuser) closedRegion(matched []*ir.Node, free map[*ir.Node]int) []*ir.Node {
	distinct, usesInside := map[*ir.Node]bool{}, map[*ir.Value]int{}
	for _, n := range matched {
		if _, isFree := free[n]; !isFree {
			return nil
		}
		distinct[n] = true
	}
	nodes := slices.SortedFunc(maps.Keys(distinct), func(a, b *ir.Node) int {
		return cmp.Compare(free[a], free[b])
	})
	for _, n := range nodes {
		for _, v := range n.Inputs {
			usesInside[v]++
		}
	}
	for _, n := range nodes[:len(nodes)-1] {
		if usesInside[n.Outputs[0]] != f.uses[n.Outputs[0]] {
			return nil
		}
	}
	return nodes
}

// replace returns the node that stands for nodes, and keeps those as its body.
func (f *fuser) replace(name string, nodes []*ir.Node, run kernel, inputs []*ir.Value) *ir.Node {
	last := nodes[len(nodes)-1]
	fused := &ir.Node{Op: fusedDomain + name, Name: last.Name, Inputs: inputs, Outputs: last.Outputs}
	fused.Outputs[0].Producer = fused
	last.Outputs = []*ir.Value{{Name: fused.Outputs[0].Name, Producer: last}}
	f.originals[fused] = &ir.Graph{Nodes: nodes, Outputs: last.Outputs}
	f.ops[fused] = func(n *engine.Node) func(engine.Call) {
		otherwise := n.Body("otherwise")
		return func(c engine.Call) {
			if y := run(c); y != nil {
				c.Return(y)
			} else {
				c.Set(0, c.Run(otherwise)[0])
			}
		}
	}
	return fused
}

// inputs returns named values, with nil for those that the match lacks.
func (m *match) inputs(names ...string) []*ir.Value {
	values := make([]*ir.Value, len(names))
	for i, name := range names {
		values[i] = m.values[name]
	}
	return values
}

// casts returns a test of whether a dtype is floating-point, and left as it is by every Cast of m.
func (m *match) casts() (keep func(tensor.DType) bool) {
	var targets []tensor.DType
	for _, n := range m.nodesOf("Cast") {
		target, _ := onnxpb.DType(intOf(n, "to", 0)).Strut() // it has compiled
		targets = append(targets, target)
	}
	return func(dtype tensor.DType) bool {
		differs := func(target tensor.DType) bool { return target != dtype }
		return dtype.IsFloat() && !slices.ContainsFunc(targets, differs)
	}
}
