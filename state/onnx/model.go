// Package onnx imports ONNX models as modules, and exports modules to ONNX.
package onnx

import (
	"context"
	"fmt"
	"sync"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// A Model is an imported graph. It is an ordinary module, whose keys are the names in the file.
// It computes in the file's dtypes: module.To changes only how its weights are stored.
type Model struct {
	module.Base
	weights map[string]*grad.Parameter `nn:",inline"`
	buffers map[string]*tensor.Tensor  `nn:"buffer,inline"`
	device  *tensor.Tensor             `nn:"buffer,transient,name=onnx_device"` // moves with the model
	random  *tensor.Generator          `nn:",name=onnx_random"`
	plan    *plan                      `nn:"ignore"`
}

// A plan is the part of a model that its clones share.
type plan struct {
	program         *engine.Program
	places          []place // of each of program.Stored
	inputs, outputs []Port
	quantizable     []string
	constants       sync.Map // by device

	saving     sync.Mutex
	message    *onnxpb.Model // without the elements of the tensors in keyed
	keyed      map[*onnxpb.Tensor]place
	unwritable error
}

func newModel(p *plan) *Model {
	return &Model{
		weights: map[string]*grad.Parameter{}, buffers: map[string]*tensor.Tensor{},
		device: tensor.Scalar(false), random: tensor.NewStream(), plan: p,
	}
}

// Inputs describes what Run takes, in the file's order.
func (m *Model) Inputs() []Port { return clonePorts(m.plan.inputs) }

// Outputs describes what Run gives, in the file's order.
func (m *Model) Outputs() []Port { return clonePorts(m.plan.outputs) }

// Forward runs a model that has one input, and returns its first output. Like any layer it panics
// on a wrong input.
func (m *Model) Forward(x *tensor.Tensor) *tensor.Tensor {
	if ins, outs := len(m.plan.inputs), len(m.plan.outputs); ins != 1 || outs == 0 {
		core.Fail(fmt.Errorf("the model has %d inputs and %d outputs: call Run or Infer, "+
			"which take them by name", ins, outs))
	}
	inputs := map[string]*tensor.Tensor{m.plan.inputs[0].Name: m.Received(x)}
	given, err := ordered(m.plan.inputs, inputs)
	if err == nil {
		given, err = m.run(context.Background(), given)
	}
	if err != nil {
		core.Fail(err)
	}
	return m.Observed(given[0])
}

// Run computes the outputs from the inputs, both by name. Like Forward it records a graph unless
// it runs inside grad.Infer or grad.Without. The outputs outlive any scope. Several goroutines may
// call it at once.
func (m *Model) Run(
	ctx context.Context, inputs map[string]*tensor.Tensor,
) (map[string]*tensor.Tensor, error) {
	given, err := ordered(m.plan.inputs, inputs)
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	results, err := m.run(ctx, given)
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	outputs := make(map[string]*tensor.Tensor, len(results))
	for i, port := range m.plan.outputs {
		outputs[port.Name] = grad.Keep(results[i])
	}
	return outputs, nil
}

// Infer is Run inside grad.Infer. It is the way to serve a model.
func (m *Model) Infer(
	ctx context.Context, inputs map[string]*tensor.Tensor,
) (outputs map[string]*tensor.Tensor, err error) {
	grad.InferAll(func(...*tensor.Tensor) []*tensor.Tensor {
		outputs, err = m.Run(ctx, inputs)
		return nil
	})
	return outputs, err
}

func (m *Model) run(ctx context.Context, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	frame := &engine.Frame{Context: ctx, Factory: m.device.Factory()}
	given := make([]engine.Value, len(inputs))
	for i, t := range inputs {
		if given[i].Tensor = t; t.Device() != m.device.Device() {
			return nil, fmt.Errorf("the input %q is on %v, and the model is on %v",
				m.plan.inputs[i].Name, t.Device(), m.device.Device())
		}
	}
	frame.Factory.Generator = m.random
	var stored []engine.Value
	if err := tensor.Try(func() { stored = m.stored() }); err != nil {
		return nil, err
	}
	results, err := m.plan.program.Run(frame, stored, given)
	if err != nil {
		return nil, err
	}
	outputs := make([]*tensor.Tensor, len(results))
	for i, result := range results {
		if outputs[i] = result.Tensor; result.Tensor == nil {
			return nil, fmt.Errorf("the output %q is no tensor", m.plan.outputs[i].Name)
		}
	}
	copyViews(outputs, stored)
	return outputs, nil
}

// copyViews replaces each output that is a view of a stored tensor, since the caller may write to it.
func copyViews(outputs []*tensor.Tensor, stored []engine.Value) {
	positions := make(map[*core.Storage][]int, len(outputs))
	for i, t := range outputs {
		storage := inner.Of(t).Storage()
		positions[storage] = append(positions[storage], i)
	}
	for _, v := range stored {
		if v.Weight != nil {
			v.Tensor = v.Weight.Stored()
		}
		for _, i := range positions[inner.Of(v.Tensor).Storage()] {
			outputs[i] = outputs[i].Clone()
		}
	}
}
