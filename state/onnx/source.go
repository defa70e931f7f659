package onnx

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/strut/strut/state"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/state/onnx/internal/ops"
	"github.com/strut/strut/state/onnx/internal/rewrite"
)

// A source is a sound file on its way to a model.
type source struct {
	message *onnxpb.Model
	tensors []onnxpb.Keyed
	graph   *ir.Graph
	open    onnxpb.Opener
}

// readSource reads a file with all its tensors of up to largest elements.
func readSource(file *io.SectionReader, open onnxpb.Opener, largest int64) (*source, error) {
	message, err := onnxpb.Decode[onnxpb.Model](file, file.Size())
	if err == nil && message.Graph == nil {
		err = onnxpb.ErrNoGraph
	}
	if err != nil {
		return nil, whyNoModel(file, err)
	}
	repair := repairOf(message)
	if repair != nil {
		repair.separateIdentities()
		repair.separateVectors()
	}
	s := &source{message: message, tensors: message.Tensors(), open: open}
	if err := onnxpb.CheckSizes(s.tensors, file.Size(), open); err != nil {
		return nil, err
	}
	if repair != nil && largest == math.MaxInt64 {
		repair.tieHeads(open)
		s.tensors = message.Tensors()
	}
	if s.graph, err = ir.Build(message, open, largest); err != nil {
		return nil, err
	}
	rewrite.Prune(s.graph)
	return s, nil
}

// whyNoModel says what a file is instead, if package state can tell.
func whyNoModel(file *io.SectionReader, damage error) error {
	head := make([]byte, 8)
	if n, _ := file.ReadAt(head, 0); onnxpb.Matches(string(head[:n])) {
		return damage
	}
	weights, err := state.OpenReader(file, file.Size())
	if err != nil {
		return fmt.Errorf("it is not an ONNX model: %w", errors.Unwrap(err))
	}
	return fmt.Errorf("it holds weights as %s, and is not an ONNX model: use state.Load",
		weights.Format())
}

// check returns the ports of s and its graph compiled as it stands, or an [UnsupportedError].
func (s *source) check() (inputs, outputs []Port, program *engine.Program, err error) {
	refused := &UnsupportedError{}
	for _, opset := range s.message.Opsets {
		if (opset.Domain == "" || opset.Domain == "ai.onnx") && opset.Version > ops.NewestOpset {
			refused.add("the model", "",
				fmt.Errorf("it has opset %d, and the newest known is %d",
					opset.Version, ops.NewestOpset))
		}
	}
	declare := func(side string, infos []*onnxpb.ValueInfo) (ports []Port) {
		for _, info := range infos {
			port, err := portOf(info)
			if ports = append(ports, port); err != nil {
				refused.add(fmt.Sprintf("%s %.200q", side, info.Name), "", err)
			}
		}
		return ports
	}
	inputs, outputs = declare("input", s.inputs()), declare("output", s.message.Graph.Outputs)
	program, faults := engine.Compile(s.graph, ops.Table, nil)
	for _, fault := range faults {
		refused.add(fault.Node.String(), fault.Node.Op, fault.Cause)
	}
	if refused.Parts != nil {
		return nil, nil, nil, refused
	}
	return inputs, outputs, program, nil
}

func (s *source) inputs() (infos []*onnxpb.ValueInfo) {
	for _, v := range s.graph.Inputs {
		infos = append(infos, &onnxpb.ValueInfo{Name: v.Name, Type: v.Declared})
	}
	return infos
}
