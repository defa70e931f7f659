package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
)

// A Value is a tensor or a sequence of them. The zero Value is an absent one.
type Value struct {
	Tensor *tensor.Tensor
	// Sequence is not nil for a sequence, even an empty one. It is never changed.
	Sequence []*tensor.Tensor
	// Weight stands for Tensor until an op asks for it, since it may be quantized or parametrized.
	Weight *grad.Parameter

	// host has the elements on the CPU while the model is elsewhere. Tensor may then be nil
	// until an op asks for it.
	host *tensor.Tensor
}

// IsAbsent reports whether v is the zero Value.
func (v Value) IsAbsent() bool { return v.Readable() == nil && v.Sequence == nil && v.Weight == nil }

// A Call is one run of a node. An op must not change its inputs, but may return one or a view of it.
type Call struct {
	frame *Frame
	step  *step
	// onHost says that the op gets and gives tensors on the CPU, though the model is elsewhere.
	onHost bool
}

// Failf ends the run with an error, to which the node's name is added.
func Failf(format string, args ...any) { core.Fail(fmt.Errorf(format, args...)) }

// Value returns the input at a position, whatever it holds.
func (c Call) Value(i int) Value {
	v := c.held(i)
	switch {
	case v.Weight != nil: // once for each pass, as a parametrization expects
		return Value{Tensor: c.frame.read(c.step.inputs[i])}
	case c.onHost:
		return Value{Tensor: v.host}
	}
	return c.frame.placed(v)
}

// Weight returns the parameter at an input, or nil. It may be quantized, in another dtype than the
// file's, or transposed; see ir.Value.
func (c Call) Weight(i int) *grad.Parameter { return c.held(i).Weight }

func (c Call) held(i int) Value {
	if i >= len(c.step.inputs) || c.step.inputs[i] == noSlot {
		return Value{}
	}
	return c.frame.values[c.step.inputs[i]]
}

// Optional returns an input that is a tensor, or nil if it is absent.
func (c Call) Optional(i int) *tensor.Tensor {
	v := c.Value(i)
	if v.Sequence != nil {
		Failf("input %d is a sequence, and must be a tensor", i)
	}
	return v.Tensor
}

// In returns an input that must be a tensor.
func (c Call) In(i int) *tensor.Tensor {
	t := c.Optional(i)
	if t == nil {
		Failf("input %d is missing", i)
	}
	return t
}

// From returns the inputs from a position on, which must be tensors.
func (c Call) From(first int) (inputs []*tensor.Tensor) {
	for i := first; i < len(c.step.inputs); i++ {
		inputs = append(inputs, c.In(i))
	}
	return inputs
}

// List returns the elements of a tensor that holds settings, such as a shape. Go cannot recover
// when a slice does not fit in memory, so their number has a limit.
func List[T tensor.Element](t *tensor.Tensor) []T {
	const most = 1 << 24
	if t.Numel() > most {
		Failf("a list of %d numbers is longer than the limit of %d", t.Numel(), most)
	}
	return tensor.ToSlice[T](t)
}

// Ints returns the elements of an input, or nil if it is absent.
func (c Call) Ints(i int) []int {
	if t := c.Setting(i); t != nil {
		return slices.Grow(List[int](t), 1)
	}
	return nil
}

// Return sets the first outputs. One that the node does not ask for may be nil.
func (c Call) Return(outputs ...*tensor.Tensor) {
	for i, t := range outputs {
		c.Set(i, Value{Tensor: t})
	}
}

// Set gives the output at a position its value.
func (c Call) Set(i int, v Value) {
	if c.onHost && v.Tensor != nil {
		v = c.Known(v.Tensor)
	}
	if i < len(c.step.outputs) && c.step.outputs[i] != noSlot {
		c.frame.values[c.step.outputs[i]] = v
	}
}

// Factory makes tensors on the model's device, with its random stream.
func (c Call) Factory(dtype tensor.DType) tensor.Factory {
	if c.onHost {
		return tensor.Factory{DType: dtype}
	}
	f := c.frame.Factory
	f.DType = dtype
	return f
}

// Place returns t, which is on the CPU, on the model's device.
func (c Call) Place(t *tensor.Tensor) *tensor.Tensor { return t.ToDevice(c.Factory(t.DType()).Device) }

// Context is for an op that may run long. The engine looks at it before each node and each body.
func (c Call) Context() context.Context { return c.frame.Context }

// Run runs a body of the node.
func (c Call) Run(body *Body, inputs ...Value) []Value { return body.run(c.frame, inputs) }
