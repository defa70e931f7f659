package onnx

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/state/onnx/internal/ir"
	"github.com/strut/strut/tensor"
)

// A place is where a model has a tensor of its file: under a key, or among the plan's constants.
type place struct {
	key      string
	constant int
	dtype    tensor.DType // in the file
	turned   bool         // it is held transposed
}

// smallestQuantizedTable is the rows from which a table is quantized, as in nnlayers.Embedding.
const smallestQuantizedTable = 10_000

// takeTensors gives each tensor of the file to m or to its plan, and takes them from the graph.
func (m *Model) takeTensors(
	file *source, read []*engine.Stored, roles map[*onnxpb.Tensor]role, linearLayout bool,
) error {
	p, values := m.plan, map[*onnxpb.Tensor][]*ir.Value{}
	for _, s := range read {
		values[s.Value.Initializer] = append(values[s.Value.Initializer], s.Value)
	}
	var turnedKeys map[string]string
	if linearLayout {
		turnedKeys = file.layerKeys()
	}
	p.keyed = map[*onnxpb.Tensor]place{}
	for _, t := range file.tensors {
		if roles[t.Tensor] == constantRole {
			if err := t.Detach(file.open); err != nil {
				p.unwritable = fmt.Errorf("the tensor %q: %w", t.Key, err)
			}
			continue
		}
		p.keyed[t.Tensor] = m.hold(t, values[t.Tensor], roles[t.Tensor], turnedKeys)
		t.SetElements(nil)
	}
	var constants []*tensor.Tensor
	for _, s := range p.program.Stored {
		at, hasKey := p.keyed[s.Value.Initializer]
		if !hasKey {
			at, constants = place{constant: len(constants)}, append(constants, s.Value.Stored)
		}
		p.places = append(p.places, at)
	}
	p.constants.Store(tensor.CPU, constants)
	return module.Validate(m)
}

// hold makes a tensor a parameter or a buffer. It is several values if it is in a function.
// turnedKeys is nil unless the layout is [LinearLayout].
func (m *Model) hold(source onnxpb.Keyed, values []*ir.Value, r role, turnedKeys map[string]string) place {
	first := values[0]
	t := first.Stored
	for _, v := range values {
		v.Stored = nil // the plan must not keep it alive after a move
	}
	at := place{key: source.Key, dtype: t.DType()}
	// The kernels are fastest on [out, in] in memory, whatever the shape says.
	if first.Use == ir.MultipliedByColumns && !source.InNode {
		defer discard(t)
		if t = t.T().Clone(); turnedKeys != nil && len(values) == 1 && r == parameterRole {
			at.key, at.turned, first.Turned = cmp.Or(turnedKeys[source.Key], source.Key+".T"), true, true
		} else {
			t = t.T().Detach()
		}
	}
	if r == bufferRole {
		m.buffers[at.key] = t
		return at
	}
	if first.Use == ir.LookedUp && t.Size(0) >= smallestQuantizedTable || first.Use.IsProduct() {
		m.plan.quantizable = append(m.plan.quantizable, at.key)
	}
	m.weights[at.key] = grad.NewParameter(t)
	return at
}

// discard lets the next tensor that is read take the memory of those that nothing refers to.
func discard(tensors ...*tensor.Tensor) {
	for _, t := range tensors {
		inner.Of(t).Storage().Release()
	}
}

// stored returns what the program reads, in its order.
func (m *Model) stored() []engine.Value {
	constants, values := m.plan.constantsOn(m.device.Device()), make([]engine.Value, len(m.plan.places))
	originals := m.plan.constantsOn(tensor.CPU)
	for i, at := range m.plan.places {
		if at.key == "" {
			values[i] = engine.Constant(originals[at.constant], constants[at.constant])
		} else if p := m.weights[at.key]; p != nil {
			values[i].Weight = p
		} else {
			values[i].Tensor = m.buffers[at.key].To(at.dtype)
		}
	}
	return values
}

// constantsOn moves the constants when a device first needs them. They are no buffers, so that
// module.To cannot round them.
func (p *plan) constantsOn(device tensor.Device) []*tensor.Tensor {
	known, found := p.constants.Load(device)
	if !found {
		moved := slices.Clone(p.constantsOn(tensor.CPU))
		for i, t := range moved {
			moved[i] = t.ToDevice(device)
		}
		known, _ = p.constants.LoadOrStore(device, moved)
	}
	return known.([]*tensor.Tensor)
}

// QuantizableWeights offers the weights of products, and large tables, to module.Quantize.
func (m *Model) QuantizableWeights() (weights []*grad.Parameter) {
	for _, key := range m.plan.quantizable {
		weights = append(weights, m.weights[key])
	}
	return weights
}
