// Package onnx imports ONNX models as modules, and exports modules to ONNX.
package onnx

import (
	"context"
	"fmt"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// A Model is an imported graph. It is an ordinary module, whose keys are the names in the file.
type Model struct {
	module.Base
	weights   map[string]*grad.Parameter `nn:",inline"`
	buffers   map[string]*tensor.Tensor  `nn:"buffer,inline"`
	constants []*tensor.Tensor           `nn:"buffer,transient"`
	random    *tensor.Generator
	plan      *plan `nn:"ignore"`
}

// A plan is the part of a model that never changes, and that its clones share.
type plan struct {
	program         *engine.Program
	places          []place // of each of program.Stored
	inputs, outputs []Port
}

// A place is the key of a weight or a buffer or, without one, the position of a constant.
type place struct {
	key      string
	constant int
}

// Inputs describes what Run takes, in the file's order.
func (m *Model) Inputs() []Port { return slices.Clone(m.plan.inputs) }

// Outputs describes what Run gives, in the file's order.
func (m *Model) Outputs() []Port { return slices.Clone(m.plan.outputs) }

// Run computes the outputs from the inputs, both by name. Like any Forward it records a graph
// unless it runs inside grad.Infer or grad.Without. Several goroutines may call it at once.
func (m *Model) Run(ctx context.Context, inputs map[string]*tensor.Tensor) (map[string]*tensor.Tensor, error) {
	given, err := ordered(m.plan.inputs, inputs)
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	frame := &engine.Frame{Context: ctx, Factory: m.constants[0].Factory()}
	if len(given) > 0 {
		frame.Like, frame.Factory = given[0].Tensor, given[0].Tensor.Factory()
	}
	frame.Factory.Generator = m.random
	results, err := m.plan.program.Run(frame, m.stored(), given)
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	outputs := map[string]*tensor.Tensor{}
	for i, port := range m.plan.outputs {
		if outputs[port.Name] = results[i].Tensor; results[i].Tensor == nil {
			return nil, fmt.Errorf("onnx: the output %q is no tensor", port.Name)
		}
	}
	return outputs, nil
}

func (m *Model) stored() []engine.Value {
	values := make([]engine.Value, len(m.plan.places))
	for i, at := range m.plan.places {
		if at.key == "" {
			values[i].Tensor = m.constants[at.constant]
		} else {
			values[i] = engine.Value{Weight: m.weights[at.key], Tensor: m.buffers[at.key]}
		}
	}
	return values
}

// hold puts a stored tensor into the model as what it is, and returns its place.
func (m *Model) hold(s *engine.Stored) place {
	t, key := s.Value.Stored, s.Value.Name
	s.Value.Stored = nil // the plan must not keep it alive after a move
	if s.Value.Initializer == nil {
		m.constants = append(m.constants, t)
		return place{constant: len(m.constants) - 1}
	}
	for n := 2; key == "" || m.weights[key] != nil || m.buffers[key] != nil; n++ { // two bodies may use one name
		key = fmt.Sprintf("%s_%d", s.Value.Name, n)
	}
	if t.DType().IsFloat() && t.Rank() > 0 && !s.Fixed {
		m.weights[key] = grad.NewParameter(t)
	} else {
		m.buffers[key] = t
	}
	return place{key: key}
}
