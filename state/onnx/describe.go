package onnx

import (
	"fmt"

	"github.com/strut/strut/state/internal/onnxpb"
)

// A Description is what can be told of a model without reading its weights.
type Description struct {
	// Opset is the version of ONNX's own ops.
	Opset           int
	Inputs, Outputs []Declaration
	// Ops counts the nodes that the outputs need, with those of bodies and functions.
	Ops map[string]int
	// Unsupported is nil if Strut can run the model, and otherwise an [UnsupportedError].
	Unsupported error
}

// A Declaration is an input or an output, with its type as text, since Strut may lack that.
type Declaration struct{ Name, Type string }

// largestDescribed is the most elements of an initializer that an op may need to be checked.
const largestDescribed = 1 << 10

// Describe reads the graph of the model at a path. Its error is for a damaged file.
func Describe(path string) (*Description, error) {
	folder := onnxpb.FolderOf(onnxpb.Disk{}, path)
	defer folder.Close()
	file, err := folder.OpenAny(path)
	var s *source
	if err == nil {
		s, err = readSource(file, folder.Open, largestDescribed)
	}
	if err != nil {
		return nil, fmt.Errorf("onnx: %s: %w", path, err)
	}
	d := &Description{
		Inputs: declarations(s.inputs()), Outputs: declarations(s.message.Graph.Outputs),
		Ops: map[string]int{},
	}
	for _, opset := range s.message.Opsets {
		if opset.Domain == "" || opset.Domain == "ai.onnx" {
			d.Opset = int(opset.Version)
		}
	}
	for _, g := range s.graph.Graphs() {
		for _, n := range g.Nodes {
			d.Ops[n.Op]++
		}
	}
	_, _, _, d.Unsupported = s.check()
	return d, nil
}

func declarations(infos []*onnxpb.ValueInfo) (all []Declaration) {
	for _, info := range infos {
		declared := Declaration{info.Name, "not a tensor"}
		if port, err := portOf(info); err == nil {
			declared.Type = port.String()
		} else if info.Type != nil && info.Type.Tensor != nil {
			declared.Type = info.Type.Tensor.DType.String()
		}
		all = append(all, declared)
	}
	return all
}
