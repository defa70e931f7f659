// Package ir holds an imported graph in the form that is checked, rewritten and compiled. Names
// are resolved to pointers, functions are inlined, and each node stands after those that it reads.
package ir

import (
	"fmt"
	"iter"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

// A Graph is a whole model, or the body of a node such as Loop. A body may read the values of
// the graphs around it.
type Graph struct {
	Inputs, Outputs []*Value
	Nodes           []*Node
}

// A Value is an input, a stored tensor or the result of a node.
type Value struct {
	Name string
	// Producer is the node that computes it, or nil.
	Producer *Node
	// Stored has the elements of an initializer or a constant.
	Stored *tensor.Tensor
	// Initializer is the message that Stored came from: an initializer, or a Constant's value.
	Initializer *onnxpb.Tensor
	// Changes is true of a parameter or a buffer, from which nothing may be computed in advance.
	Changes bool
	// Use is what a fused node does with it, and Turned says that the model holds it transposed.
	Use    Use
	Turned bool
	// Declared is what the file says of its dtype and shape, or nil.
	Declared *onnxpb.Type
	// Unsupported says why an initializer has no Stored tensor.
	Unsupported error
}

// A Use is what a stored matrix is for.
type Use uint8

// A product's weight is [out, in] by rows, and [in, out] by columns.
const (
	LookedUp Use = iota + 1
	MultipliedByRows
	MultipliedByColumns
)

// IsProduct reports whether u is a use as the weight of a linear layer.
func (u Use) IsProduct() bool { return u == MultipliedByRows || u == MultipliedByColumns }

// A Node is one call of an op. An absent input or output is nil.
type Node struct {
	// Op has its domain before it, unless that is ONNX's own: "Add", "com.microsoft.Gelu".
	Op, Name string
	// Opset is the version of its domain.
	Opset           int
	Inputs, Outputs []*Value
	Attributes      []*Attribute
}

// An Attribute is the file's message, with its tensor or graph read.
type Attribute struct {
	*onnxpb.Attribute
	Stored      *tensor.Tensor
	Body        *Graph
	Unsupported error
}

// String names n for messages. Text from the file is quoted.
func (n *Node) String() string {
	name := n.Name
	if name == "" && len(n.Outputs) > 0 && n.Outputs[0] != nil {
		name = n.Outputs[0].Name
	}
	return fmt.Sprintf("node %.200q (%.200q)", name, n.Op)
}

// Reads yields the values that n needs: its inputs, and all that its bodies read, their own too.
func (n *Node) Reads() iter.Seq[*Value] {
	return func(yield func(*Value) bool) { n.reads(yield) }
}

func (n *Node) reads(yield func(*Value) bool) bool {
	each := func(values []*Value) bool {
		for _, v := range values {
			if v != nil && !yield(v) {
				return false
			}
		}
		return true
	}
	for _, a := range n.Attributes {
		if a.Body == nil {
			continue
		}
		for _, inner := range a.Body.Nodes {
			if !inner.reads(yield) {
				return false
			}
		}
		if !each(a.Body.Outputs) {
			return false
		}
	}
	return each(n.Inputs)
}

// Graphs returns g and all bodies in it.
func (g *Graph) Graphs() []*Graph {
	graphs := []*Graph{g}
	for i := 0; i < len(graphs); i++ {
		for _, n := range graphs[i].Nodes {
			for _, a := range n.Attributes {
				if a.Body != nil {
					graphs = append(graphs, a.Body)
				}
			}
		}
	}
	return graphs
}
