package ir

import (
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

// mostNodes bounds what functions that call functions can expand to.
const mostNodes = 1 << 18

// Build checks the structure of a model, reads its tensors, and returns its graph. It leaves
// initializers of more than largest elements unread, and then the graph can only be checked.
func Build(model *onnxpb.Model, open onnxpb.Opener, largest int64) (*Graph, error) {
	b := &builder{
		open: open, largest: largest, functions: map[functionName]*onnxpb.Function{},
		tensors: map[*onnxpb.Tensor]*tensor.Tensor{},
	}
	for _, f := range model.Functions {
		b.functions[functionName{f.Domain, f.Name, f.Overload}] = f
	}
	return b.graph(model.Graph, &scope{opsets: opsetsOf(model.Opsets)})
}

type builder struct {
	open      onnxpb.Opener
	largest   int64
	functions map[functionName]*onnxpb.Function
	tensors   map[*onnxpb.Tensor]*tensor.Tensor // so that the calls of a function share them
	parts     int                               // nodes, inputs, outputs and attributes so far
}

// A scope has the names of one graph or one call of a function.
type scope struct {
	values     map[string]*Value
	outer      *scope // whose names are visible too
	opsets     map[string]int
	attributes map[string]*Attribute // of the function that is being inlined
	depth      int
}

func (s *scope) find(name string) (v *Value, found bool) {
	for ; s != nil && !found; s = s.outer {
		v, found = s.values[name]
	}
	return v, found
}

func (s *scope) define(name string, v *Value) error {
	if _, taken := s.values[name]; taken {
		return fmt.Errorf("the value %q is defined twice", name)
	}
	if name != "" {
		s.values[name] = v
	}
	return nil
}

func domainOf(name string) string {
	if name == "ai.onnx" {
		return ""
	}
	return name
}

func opsetsOf(opsets []*onnxpb.Opset) map[string]int {
	versions := map[string]int{"com.microsoft": 1} // ONNX Runtime's optimizer may leave it out
	for _, opset := range opsets {
		versions[domainOf(opset.Domain)] = int(opset.Version)
	}
	return versions
}

var errTooDeep = fmt.Errorf("graphs and functions are nested more than %d deep, "+
	"or a function calls itself", onnxpb.MostNesting)

// count refuses a model that has grown too large by parts more.
func (b *builder) count(parts int) error {
	if b.parts += 1 + parts; b.parts > 8*mostNodes {
		return fmt.Errorf("with its functions expanded, it has more than some %d nodes", mostNodes)
	}
	return nil
}

func (b *builder) graph(source *onnxpb.Graph, outer *scope) (*Graph, error) {
	s := &scope{map[string]*Value{}, outer, outer.opsets, outer.attributes, outer.depth + 1}
	if len(source.Sparse) > 0 {
		return nil, errors.New("it has sparse initializers, which are not supported")
	}
	err := b.count(len(source.Initializers) + len(source.Inputs) + len(source.Outputs) + len(source.Values))
	if err != nil {
		return nil, err
	}
	for _, t := range source.Initializers {
		v := &Value{Name: t.Name, Initializer: t}
		if _, count, _ := t.Shape(); count > b.largest {
			_, v.Unsupported = t.DType.Strut()
		} else if v.Stored, v.Unsupported, err = b.read(t); err != nil {
			return nil, err
		}
		if err := s.define(t.Name, v); err != nil {
			return nil, err
		}
	}
	g := &Graph{}
	for _, input := range source.Inputs {
		if known := s.values[input.Name]; known != nil && known.Initializer != nil {
			continue // early files list their weights as inputs too
		}
		v := &Value{Name: input.Name, Declared: input.Type}
		if g.Inputs = append(g.Inputs, v); s.define(input.Name, v) != nil {
			return nil, fmt.Errorf("there are two inputs %q", input.Name)
		}
	}
	if err := b.nodes(g, source.Nodes, s); err != nil {
		return nil, err
	}
	for _, info := range slices.Concat(source.Values, source.Outputs) {
		if v := s.values[info.Name]; v != nil && v.Declared == nil {
			v.Declared = info.Type
		}
	}
	for _, output := range source.Outputs {
		v, _ := s.find(output.Name)
		if g.Outputs = append(g.Outputs, v); v == nil {
			return nil, fmt.Errorf("no node computes the output %q", output.Name)
		}
	}
	return g, nil
}

// read tells a dtype that Strut lacks, which is reported with its node, from damage.
func (b *builder) read(t *onnxpb.Tensor) (stored *tensor.Tensor, unsupported, err error) {
	if b.tensors[t] == nil {
		b.tensors[t], err = t.Read(b.open)
	}
	if errors.As(err, new(onnxpb.DTypeError)) {
		return nil, err, nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the tensor %q: %w", t.Name, err)
	}
	return b.tensors[t], nil, nil
}

func (b *builder) nodes(g *Graph, sources []*onnxpb.Node, s *scope) error {
	if s.depth > onnxpb.MostNesting {
		return errTooDeep
	}
	sources, err := sorted(sources)
	if err != nil {
		return err
	}
	for _, source := range sources {
		n, err := b.node(source, s)
		if err != nil {
			return err
		}
		if f := b.functions[functionName{source.Domain, source.Op, source.Overload}]; f != nil {
			err = b.inline(g, n, f, s)
		} else if !storeConstant(n) {
			g.Nodes = append(g.Nodes, n)
		}
		if err != nil {
			return err
		}
		for i, name := range source.Outputs {
			if err := s.define(name, n.Outputs[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// storeConstant makes the output of a Constant that holds a tensor a stored value.
func storeConstant(n *Node) bool {
	if n.Op != "Constant" || len(n.Inputs) > 0 || len(n.Outputs) != 1 || len(n.Attributes) != 1 {
		return false
	}
	v, a := n.Outputs[0], n.Attributes[0]
	if v == nil || a.Name != "value" || a.Stored == nil {
		return false
	}
	v.Producer, v.Stored, v.Initializer = nil, a.Stored, a.Tensor
	return true
}

// partsOf counts long names and lists as several parts, since each call of a function repeats them.
func partsOf(n *onnxpb.Node, s *scope) int {
	bytes := len(n.Op) + len(n.Domain) + len(n.Overload)
	for _, name := range slices.Concat(n.Inputs, n.Outputs) {
		bytes += len(name)
	}
	for _, a := range n.Attributes {
		if given := s.attributes[a.Reference]; given != nil {
			a = given.Attribute
		}
		bytes += len(a.Name) + 8*(len(a.Ints)+len(a.Floats)+len(a.Texts))
	}
	return len(n.Inputs) + len(n.Outputs) + len(n.Attributes) + bytes/256
}

func (b *builder) node(source *onnxpb.Node, s *scope) (*Node, error) {
	if err := b.count(partsOf(source, s)); err != nil {
		return nil, err
	}
	domain := domainOf(source.Domain)
	n := &Node{Op: source.Op, Name: source.Name, Opset: s.opsets[domain]}
	if domain != "" {
		n.Op = domain + "." + n.Op
	}
	for _, name := range source.Outputs {
		if n.Outputs = append(n.Outputs, nil); name != "" {
			n.Outputs[len(n.Outputs)-1] = &Value{Name: name, Producer: n}
		}
	}
	for _, name := range source.Inputs {
		v, found := s.find(name)
		if n.Inputs = append(n.Inputs, v); !found && name != "" {
			return nil, fmt.Errorf("%v reads %q, which nothing defines", n, name)
		}
	}
	seen := map[string]bool{}
	for _, message := range source.Attributes {
		if seen[message.Name] {
			return nil, fmt.Errorf("%v has the attribute %q twice", n, message.Name)
		}
		seen[message.Name] = true
		a, err := b.attribute(message, s)
		if err != nil {
			return nil, err
		}
		if a != nil {
			n.Attributes = append(n.Attributes, a)
		}
	}
	return n, nil
}

// attribute returns nil for a reference to one that the function's call leaves out.
func (b *builder) attribute(message *onnxpb.Attribute, s *scope) (a *Attribute, err error) {
	a = &Attribute{Attribute: message}
	switch {
	case message.Reference != "":
		given := s.attributes[message.Reference]
		if given == nil {
			return nil, nil
		}
		if given.Body != nil {
			a.Unsupported = errors.New("a graph as the attribute of a function is not supported")
			return a, nil
		}
		*a = *given
		a.Attribute = new(*given.Attribute)
		a.Name = message.Name
	case message.Graph != nil:
		a.Body, err = b.graph(message.Graph, s)
	case message.Tensor != nil:
		a.Stored, a.Unsupported, err = b.read(message.Tensor)
	}
	return a, err
}
