package translate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/trace"
	"github.com/strut/strut/tensor"
)

// A builder adds nodes to a graph. It refers to values by their names there.
type builder struct {
	source    *trace.Graph
	graph     *onnxpb.Graph
	names     map[*trace.Value]string
	nodes     map[string]string // names by description, so that no node is added twice
	taken     map[string]bool
	dims      []dimension // the latest of each that varies
	inputDims []dimension
	complete  bool
}

// with holds a node's attributes. Each is an int, a bool, a float64, a string or a list.
type with map[string]any

func (b *builder) define(v *trace.Value, name string) {
	b.names[v] = name
	for _, d := range dimensionsOf(v) {
		isOlder := func(other dimension) bool { return slices.Equal(other.size(), d.size()) }
		b.dims = append(slices.DeleteFunc(b.dims, isOlder), d)
	}
}

func (b *builder) op(op string, inputs ...string) string { return b.opWith(op, nil, inputs...) }

func (b *builder) opWith(op string, attributes with, inputs ...string) string {
	return b.node(op, 1, attributes, inputs...)[0]
}

// node adds a node with so many outputs, unless it is there.
func (b *builder) node(op string, outputs int, attributes with, inputs ...string) []string {
	description := fmt.Sprintf("%s %q %v", op, inputs, attributes)
	name, known := b.nodes[description]
	if !known {
		name = b.newName(op)
	}
	n := &onnxpb.Node{Op: op, Name: name, Inputs: inputs, Outputs: []string{name}}
	for i := 1; i < outputs; i++ {
		n.Outputs = append(n.Outputs, fmt.Sprint(name, ":", i))
	}
	if !known {
		for _, key := range slices.Sorted(maps.Keys(attributes)) {
			n.Attributes = append(n.Attributes, attribute(key, attributes[key]))
		}
		b.nodes[description], b.graph.Nodes = name, append(b.graph.Nodes, n)
	}
	return n.Outputs
}

func (b *builder) newName(op string) string {
	name := fmt.Sprintf("/%s_%d", op, len(b.graph.Nodes))
	for b.taken[name] {
		name += "_"
	}
	b.taken[name] = true
	return name
}

func attribute(name string, value any) *onnxpb.Attribute {
	a := &onnxpb.Attribute{Name: name}
	switch v := value.(type) {
	case bool:
		if a.Kind, a.Int = onnxpb.KindInt, new(int64); v {
			*a.Int = 1
		}
	case int:
		a.Kind, a.Int = onnxpb.KindInt, new(int64(v))
	case float64:
		a.Kind, a.Float = onnxpb.KindFloat, new(float32(v))
	case string:
		a.Kind, a.Text = onnxpb.KindText, &v
	case []string:
		a.Kind, a.Texts = onnxpb.KindTexts, v
	case []int:
		a.Kind = onnxpb.KindInts
		for _, n := range v {
			a.Ints = append(a.Ints, int64(n))
		}
	default:
		panic(fmt.Sprintf("strut: an attribute cannot be a %T", value))
	}
	return a
}

// literal adds t as a Constant node, which an importer does not take for a weight. A large one
// is an initializer, since only those may lie in another file.
func (b *builder) literal(t *tensor.Tensor) string {
	const mostCompared, mostInline = 64, 1 << 20
	description := fmt.Sprintf("%p", t)
	if t.Numel() <= mostCompared {
		description = fmt.Sprint(t.DType(), t.Shape(), tensor.ToSlice[float64](t),
			tensor.ToSlice[int64](t))
	}
	if name, known := b.nodes[description]; known {
		return name
	}
	name := b.newName("Constant")
	if b.nodes[description] = name; t.Numel() > mostInline {
		b.graph.Initializers = append(b.graph.Initializers, onnxpb.NewTensor(name, t))
		return name
	}
	value := &onnxpb.Attribute{Name: "value", Kind: onnxpb.KindTensor, Tensor: onnxpb.NewTensor("", t)}
	b.graph.Nodes = append(b.graph.Nodes, &onnxpb.Node{
		Op: "Constant", Name: name, Outputs: []string{name}, Attributes: []*onnxpb.Attribute{value},
	})
	return name
}

// list returns a vector of int64.
func (b *builder) list(values ...int) string { return b.literal(tensor.FromSlice(values)) }

// integer returns a scalar of int64.
func (b *builder) integer(n int) string { return b.literal(tensor.Scalar(n)) }

func (b *builder) scalar(dtype tensor.DType, value float64) string {
	return b.literal(tensor.Scalar(value).To(dtype))
}

func (b *builder) cast(x string, from, to tensor.DType) string {
	if from == to {
		return x
	}
	return b.opWith("Cast", with{"to": int(onnxpb.DTypeOf(to))}, x)
}

// prune drops the nodes and weights that no output needs.
func (b *builder) prune() {
	g, needed := b.graph, map[string]bool{}
	for _, out := range g.Outputs {
		needed[out.Name] = true
	}
	unneeded := func(n *onnxpb.Node) bool {
		return !slices.ContainsFunc(n.Outputs, func(name string) bool { return needed[name] })
	}
	for _, n := range slices.Backward(g.Nodes) {
		if !unneeded(n) {
			for _, name := range n.Inputs {
				needed[name] = true
			}
		}
	}
	g.Nodes = slices.DeleteFunc(g.Nodes, unneeded)
	g.Initializers = slices.DeleteFunc(g.Initializers, func(t *onnxpb.Tensor) bool {
		return !needed[t.Name]
	})
}
