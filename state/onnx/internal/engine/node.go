package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

// A Node is what an [Op] is built from. An attribute that the op has not read by the time it
// returns refuses the model, so that none is ignored by mistake.
type Node struct {
	// Opset is the version of the op's domain.
	Opset int

	source   *ir.Node
	compiler *compiler
	read     []string
	fixed    []int
	varies   bool
}

// refusal is the panic that ends the building of one node.
type refusal struct{ error }

// Refuse ends the op's builder, and lists the node among those that cannot be followed.
func (n *Node) Refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

// Inputs returns how many the node has, with absent ones before the last.
func (n *Node) Inputs() int { return len(n.source.Inputs) }

// Outputs returns how many the node has, with absent ones before the last.
func (n *Node) Outputs() int { return len(n.source.Outputs) }

// HasInput reports whether the input at a position is given.
func (n *Node) HasInput(i int) bool { return i < n.Inputs() && n.source.Inputs[i] != nil }

// HasOutput reports whether the output at a position is asked for.
func (n *Node) HasOutput(i int) bool { return i < n.Outputs() && n.source.Outputs[i] != nil }

// Fixed says that a stored tensor at these inputs is no weight to train, as a running mean,
// the scale of a quantization or the factors of a resizing are not.
func (n *Node) Fixed(inputs ...int) { n.fixed = append(n.fixed, inputs...) }

// Varies says that the same inputs may give other outputs, so they are not computed in advance.
func (n *Node) Varies() { n.varies = true }

// Has reports whether an attribute is given, and does not count as reading it.
func (n *Node) Has(name string) bool {
	return slices.ContainsFunc(n.source.Attributes, func(a *ir.Attribute) bool { return a.Name == name })
}

// Need refuses the node unless it has the attributes.
func (n *Node) Need(names ...string) {
	for _, name := range names {
		if !n.Has(name) {
			n.Refuse("the attribute %q is missing", name)
		}
	}
}

// Ignore accepts attributes that cannot change the result.
func (n *Node) Ignore(names ...string) { n.read = append(n.read, names...) }

var absent = &ir.Attribute{Attribute: &onnxpb.Attribute{}}

func (n *Node) attribute(name string, kind onnxpb.AttributeKind) *ir.Attribute {
	n.read = append(n.read, name)
	for _, a := range n.source.Attributes {
		switch {
		case a.Name != name:
			continue
		case a.Unsupported != nil:
			n.Refuse("the attribute %q: %v", name, a.Unsupported)
		case a.Kind != kind:
			n.Refuse("the attribute %q has the wrong type", name)
		}
		return a
	}
	return absent
}

// scalar returns *given, or zero if a writer left that out.
func scalar[T any](a *ir.Attribute, given *T, otherwise T) (value T) {
	switch {
	case a == absent:
		return otherwise
	case given != nil:
		return *given
	}
	return value
}

// Int returns an attribute, or otherwise if it is absent.
func (n *Node) Int(name string, otherwise int) int {
	a := n.attribute(name, onnxpb.KindInt)
	return int(scalar(a, a.Int, int64(otherwise)))
}

// Flag is Int for an attribute that is 0 or 1.
func (n *Node) Flag(name string, otherwise bool) bool {
	if !n.Has(name) {
		return otherwise
	}
	return n.Int(name, 0) != 0
}

// Float returns an attribute, or otherwise if it is absent.
func (n *Node) Float(name string, otherwise float32) float64 {
	a := n.attribute(name, onnxpb.KindFloat)
	return float64(scalar(a, a.Float, otherwise))
}

// Text returns an attribute, or otherwise if it is absent.
func (n *Node) Text(name, otherwise string) string {
	a := n.attribute(name, onnxpb.KindText)
	return scalar(a, a.Text, otherwise)
}

// Choice returns what a text attribute means, and refuses a text that has no meaning.
func Choice[T any](n *Node, name, otherwise string, meanings map[string]T) T {
	meaning, known := meanings[n.Text(name, otherwise)]
	if !known {
		var texts []string
		for text := range meanings {
			texts = append(texts, text)
		}
		slices.Sort(texts)
		n.Refuse("the attribute %q is %q, and may be %s",
			name, n.Text(name, otherwise), strings.Join(texts, ", "))
	}
	return meaning
}

// Ints returns an attribute, or nil if it is absent.
func (n *Node) Ints(name string) []int {
	return converted[int](n.attribute(name, onnxpb.KindInts).Ints)
}

// Floats returns an attribute, or nil if it is absent.
func (n *Node) Floats(name string) []float64 {
	return converted[float64](n.attribute(name, onnxpb.KindFloats).Floats)
}

// Texts returns an attribute, or nil if it is absent.
func (n *Node) Texts(name string) []string { return n.attribute(name, onnxpb.KindTexts).Texts }

func converted[To int | float64, From int64 | float32](from []From) (to []To) {
	for _, v := range from {
		to = append(to, To(v))
	}
	return to
}

// Tensor returns an attribute on the CPU, or nil if it is absent. It must not be changed.
func (n *Node) Tensor(name string) *tensor.Tensor { return n.attribute(name, onnxpb.KindTensor).Stored }

// DType returns an attribute that holds a dtype's number, and whether it is given.
func (n *Node) DType(name string) (dtype tensor.DType, given bool) {
	number := n.Int(name, 0)
	if number == 0 {
		return dtype, false
	}
	dtype, err := onnxpb.DType(number).Strut()
	if err != nil {
		n.Refuse("the attribute %q: %v", name, err)
	}
	return dtype, true
}

// Body returns an attribute that holds a graph, compiled.
func (n *Node) Body(name string) *Body {
	graph := n.attribute(name, onnxpb.KindGraph).Body
	if graph == nil {
		n.Refuse("the graph %q is missing", name)
	}
	return n.compiler.body(graph)
}
