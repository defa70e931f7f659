// Package op lets the packages below tensor write an op with a derivative of its own, as
// tensor/op.go does for that package.
package op

import (
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// Failf panics with a *tensor.Error under the name of the op that the user called.
func Failf(operands []*tensor.Tensor, format string, args ...any) {
	core.Fail(fmt.Errorf(format, args...), unwrap(operands)...)
}

// Refusef is Failf for one operand.
func Refusef(t *tensor.Tensor, format string, args ...any) {
	Failf([]*tensor.Tensor{t}, format, args...)
}

// Axes returns dims, which may count from the end, as different dimensions of t.
func Axes(t *tensor.Tensor, dims ...int) []int {
	axes := make([]int, len(dims))
	for i, dim := range dims {
		t.Size(dim) // refuses one that is out of range
		if axes[i] = (dim + t.Rank()) % t.Rank(); slices.Contains(axes[:i], axes[i]) {
			Refusef(t, "dimension %d is named twice", axes[i])
		}
	}
	return axes
}

// Result returns a contiguous tensor with undefined contents, and the device and marks of inputs.
func Result(dtype tensor.DType, shape []int, inputs ...*tensor.Tensor) *tensor.Tensor {
	backend, mode := inner.Of(inputs[0]).Backend(), core.Meet(unwrap(inputs)...)
	return inner.Public(core.New(backend, prim.DType(dtype), prim.RowMajor(shape...), mode))
}

// An Op is what has computed some outputs.
type Op struct {
	Name       string
	Attributes []core.Attribute
	Inputs     []*tensor.Tensor
	// Saved are the inputs and outputs that Gradients reads.
	Saved []*tensor.Tensor
	// Gradients gets nil for an output that was not used, and returns one gradient for each input.
	// Written in tensor ops on saved, it gives the higher orders too.
	Gradients func(grads, saved []*tensor.Tensor) []*tensor.Tensor
	// Composition gives the higher orders instead, if Gradients calls a kernel. It computes the
	// outputs in tensor ops from the inputs, which must come first in Saved.
	Composition func(inputs []*tensor.Tensor) []*tensor.Tensor
}

// Finish shows o to observers, and gives a history to its outputs, which come from Result.
func (o Op) Finish(outputs ...*tensor.Tensor) {
	inputs, gradients := unwrap(o.Inputs), o.Gradients
	joint := &core.Joint{Gradients: func(grads, saved []*core.Tensor, _ []bool) []*core.Tensor {
		return unwrap(gradients(wrap(grads), wrap(saved)))
	}}
	if composition := o.Composition; composition != nil {
		joint.Composition = func(inputs []*core.Tensor) []*core.Tensor {
			return unwrap(composition(wrap(inputs)))
		}
	}
	core.FinishJoint(o.Name, o.Attributes, core.Meet(inputs...),
		unwrap(outputs), inputs, unwrap(o.Saved), joint)
}

// List shortens a list of tensors.
func List(tensors ...*tensor.Tensor) []*tensor.Tensor { return tensors }

func unwrap(tensors []*tensor.Tensor) []*core.Tensor { return mapped(tensors, inner.Of) }
func wrap(tensors []*core.Tensor) []*tensor.Tensor   { return mapped(tensors, inner.Public) }

func mapped[From, To any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = convert(v)
	}
	return converted
}
