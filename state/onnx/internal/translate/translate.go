// Package translate turns a traced graph into an ONNX graph.
package translate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/trace"
	"github.com/strut/strut/tensor"
)

// The versions of what Graph gives.
const (
	Opset     = 18
	IRVersion = 8
)

// A Port names an input and its dynamic dimensions. The others have "".
type Port struct {
	Name string
	Dims []string
}

// A TableError says that a tensor from Go can be exported only if it is recorded at its largest.
type TableError struct{ error }

// A rule adds the nodes for a step, and returns the name of its result.
type rule func(c *call) string

var rules = map[string]rule{}

func init() {
	for _, family := range []map[string]rule{
		arithmetic(), activations(), shapes, indexing, reductions, layers, windows, recurrent,
		{trace.Constant: constant, "AttentionWith": widened(attention)},
	} {
		maps.Copy(rules, family)
	}
}

// Graph translates g. If complete is set, it includes a recording at the largest sizes.
func Graph(g *trace.Graph, inputs []Port, outputs []string, complete bool) (*onnxpb.Graph, error) {
	b := &builder{
		source: g, graph: &onnxpb.Graph{Name: "strut"}, complete: complete,
		names: map[*trace.Value]string{nil: ""}, nodes: map[string]string{}, taken: map[string]bool{},
	}
	for _, step := range g.Steps {
		b.taken[step.Key] = true
	}
	dims := map[string]string{} // names, by what the size was in each recording
	for i, v := range g.Inputs {
		for axis, name := range inputs[i].Dims {
			if name != "" {
				dims[fmt.Sprint(v.Shape[axis])] = name
			}
		}
		b.define(v, inputs[i].Name)
		b.graph.Inputs = append(b.graph.Inputs, declaration(inputs[i].Name, v, dims))
	}
	b.inputDims = slices.Clone(b.dims)
	for i, v := range g.Outputs {
		b.graph.Outputs = append(b.graph.Outputs, declaration(outputs[i], v, dims))
	}
	for _, port := range slices.Concat(b.graph.Inputs, b.graph.Outputs) {
		if b.taken[port.Name] {
			return nil, fmt.Errorf("the name %q belongs to two inputs, outputs or weights", port.Name)
		}
		if err := checkDType(port.Type.Tensor.DType); err != nil {
			return nil, fmt.Errorf("%q: %w", port.Name, err)
		}
		b.taken[port.Name] = true
	}
	for _, step := range g.Steps {
		if err := b.translate(step); err != nil {
			return nil, fmt.Errorf("%s: %w", step.Where(), err)
		}
	}
	for i, v := range g.Outputs {
		b.graph.Nodes = append(b.graph.Nodes,
			&onnxpb.Node{Op: "Identity", Inputs: []string{b.names[v]}, Outputs: outputs[i : i+1]})
	}
	b.prune()
	return b.graph, nil
}

func (b *builder) translate(step *trace.Step) error {
	translation := rules[step.Op]
	if translation == nil {
		return errors.New("this op has no translation to ONNX")
	}
	for _, v := range step.Outputs {
		if err := checkDType(onnxpb.DTypeOf(v.DType)); err != nil {
			return err
		}
	}
	c := &call{builder: b, Step: step, out: step.Outputs[0]}
	b.define(step.Outputs[0], translation(c))
	return c.fault
}

func checkDType(number onnxpb.DType) error {
	switch dtype, err := number.Strut(); {
	case err != nil || dtype.IsComplex():
		return errors.New("ONNX does not compute with complex numbers")
	case dtype == tensor.BFloat16:
		return errors.New("few runtimes compute in bfloat16; convert the model with module.To")
	}
	return nil
}

func declaration(name string, v *trace.Value, dims map[string]string) *onnxpb.ValueInfo {
	shape := &onnxpb.Shape{}
	for axis, size := range v.Shape {
		dim := &onnxpb.Dim{Name: dims[fmt.Sprint(size)]}
		if size.Fixed() && dim.Name == "" {
			dim.Size = new(int64(size[0]))
		} else if dim.Name == "" {
			dim.Name = fmt.Sprintf("%s_dim_%d", name, axis)
		}
		shape.Dims = append(shape.Dims, dim)
	}
	declared := &onnxpb.TensorType{DType: onnxpb.DTypeOf(v.DType), Shape: shape}
	return &onnxpb.ValueInfo{Name: name, Type: &onnxpb.Type{Tensor: declared}}
}
