// Package rewrite makes an imported graph cheaper to run: it computes constants in advance, drops
// what no output needs, and fuses the runs of nodes that one kernel can do.
package rewrite

import (
	"context"
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

// The most elements of one folded constant, and that all folding reads and writes.
const largestFolded, mostFolded = 1 << 16, 1 << 24

// foldable has the ops whose work is known before they run. It is true for those that may give as
// many elements as the product of their inputs' counts, and false for those that give at most the
// sum or a view. Range, Tile and Pad are missing, since a few bytes could ask them for terabytes.
var foldable = map[string]bool{
	"Constant": false, "ConstantOfShape": false, "Expand": false, "Shape": false, "Size": false,
	"Reshape": false, "Flatten": false, "Squeeze": false, "Unsqueeze": false, "Transpose": false,
	"Slice": false, "Split": false, "Concat": false, "Cast": false, "CastLike": false, "Trilu": false,
	"Neg": false, "Not": false, "Sqrt": false, "Reciprocal": false, "Floor": false, "Ceil": false,
	"Sin": false, "Cos": false, "Exp": false, "Log": false, "Abs": false, "ReduceProd": false,
	"Add": true, "Sub": true, "Mul": true, "Div": true, "Mod": true, "Pow": true, "Gather": true,
	"Equal": true, "Less": true, "Greater": true, "And": true, "Or": true, "Where": true,
}

// Fold replaces by their results the nodes that read only constants, and bypasses each Identity.
func Fold(g *ir.Graph, ops engine.Table) {
	same, left := map[*ir.Value]*ir.Value{}, mostFolded
	bypass := func(values []*ir.Value) {
		for i, v := range values {
			if same[v] != nil {
				values[i] = same[v]
			}
		}
	}
	for depth, graph := range g.Graphs() { // a body comes after the graph that it reads from
		graph.Nodes = slices.DeleteFunc(graph.Nodes, func(n *ir.Node) bool {
			bypass(n.Inputs)
			if n.Op == "Identity" && isSimple(n, 1) {
				same[n.Outputs[0]] = n.Inputs[0]
				return false // a body's output keeps its declared type
			}
			return left > 0 && fold(n, ops, &left)
		})
		if depth == 0 {
			bypass(graph.Outputs)
		}
	}
}

// isSimple reports whether n has so many inputs and one output, none of them absent.
func isSimple(n *ir.Node, inputs int) bool {
	return len(n.Inputs) == inputs && !slices.Contains(n.Inputs, nil) &&
		len(n.Outputs) == 1 && n.Outputs[0] != nil
}

// fold leaves a node that fails, so that the run reports it if it gets there.
func fold(n *ir.Node, ops engine.Table, left *int) (folded bool) {
	read, isCheap := constantInputs(n)
	if !isCheap {
		return false
	}
	*left -= read
	outputs := slices.DeleteFunc(slices.Clone(n.Outputs), func(v *ir.Value) bool { return v == nil })
	program, faults := engine.Compile(&ir.Graph{Nodes: []*ir.Node{n}, Outputs: outputs}, ops, nil)
	if faults != nil || program.Varies {
		return false
	}
	var stored []engine.Value
	for _, s := range program.Stored {
		stored = append(stored, engine.Value{Tensor: s.Value.Stored})
	}
	results, err := program.Run(&engine.Frame{Context: context.Background()}, stored, nil)
	tooLarge := func(v engine.Value) bool { return v.Tensor == nil || v.Tensor.Numel() > largestFolded }
	if err != nil || slices.ContainsFunc(results, tooLarge) {
		return false
	}
	for i, v := range outputs {
		v.Producer, v.Stored = nil, results[i].Tensor
		*left -= v.Stored.Numel()
	}
	return true
}

// constantInputs returns how many elements n reads, and whether it may be folded.
func constantInputs(n *ir.Node) (elements int, isCheap bool) {
	multiplies, known := foldable[n.Op]
	sum, product := 0, 1
	for _, v := range n.Inputs {
		if v == nil {
			continue
		}
		if !known || constant(v) == nil {
			return 0, false
		}
		if v.Stored.Numel() == 0 && v.Stored.Rank() > 1 { // its other sizes may be vast
			return 0, false
		}
		count := min(max(v.Stored.Numel(), 1), largestFolded+1)
		sum, product = sum+count, min(product*count, largestFolded+1)
	}
	return sum, known && sum <= largestFolded && (!multiplies || product <= largestFolded)
}

// constant returns the tensor that v is in every run, or nil.
func constant(v *ir.Value) *tensor.Tensor {
	if v == nil || v.Changes {
		return nil
	}
	return v.Stored
}

// Prune drops the nodes that no output needs.
func Prune(g *ir.Graph) { prune(g, map[*ir.Value]bool{}) }

func prune(g *ir.Graph, needed map[*ir.Value]bool) {
	for _, v := range g.Outputs {
		needed[v] = true
	}
	var kept []*ir.Node
	for _, n := range slices.Backward(g.Nodes) {
		if !slices.ContainsFunc(n.Outputs, func(v *ir.Value) bool { return v != nil && needed[v] }) {
			continue
		}
		kept = append(kept, n)
		for _, v := range n.Inputs {
			needed[v] = true
		}
		for _, a := range n.Attributes {
			if a.Body != nil {
				prune(a.Body, needed)
			}
		}
	}
	slices.Reverse(kept)
	g.Nodes = kept
}
