package engine

import (
	"slices"
	"strings"

	"github.com/strut/strut/tensor"
)

// Exporters compute shapes with ordinary ops, and Reshape, Slice and others must read the results.
// On a GPU each such read would wait for all earlier work. So there, small values that follow from
// sizes and constants alone stay on the host, and are uploaded only for an op that mixes them with
// data. In Shape → Gather → Concat → Reshape, only Reshape's first input is on the device.

// LargestOnHost is the most elements of a value that is kept on the host.
const LargestOnHost = 64

// hostOps run on the host if all their inputs are there. None makes a large result of small inputs.
var hostOps = strings.Fields(`Identity Cast CastLike Reshape Flatten Squeeze Unsqueeze Transpose
	Concat Split Slice Gather Add Sub Mul Div Mod Pow Neg Abs Sqrt Reciprocal Floor Ceil Min Max Clip
	Equal Less LessOrEqual Greater GreaterOrEqual Not And Or Xor Where
	ReduceProd ReduceSum ReduceMin ReduceMax`)

// Constant returns the value of a tensor on the CPU, given its copy on the model's device.
func Constant(original, placed *tensor.Tensor) Value {
	if placed == original || original.Numel() > LargestOnHost {
		return Value{Tensor: placed}
	}
	return Value{Tensor: placed, host: original}
}

// Readable returns v's tensor for reading its elements: on the host, if it is known there.
func (v Value) Readable() *tensor.Tensor {
	if v.host != nil {
		return v.host
	}
	return v.Tensor
}

// Known returns the value of t, which the op has made on the CPU.
func (c Call) Known(t *tensor.Tensor) Value {
	if device := c.frame.Factory.Device; device == tensor.CPU || t.Numel() > LargestOnHost {
		return Value{Tensor: t.ToDevice(device)}
	}
	return Value{host: t}
}

// Setting is Optional for an input whose elements the op reads. It may be on the CPU.
func (c Call) Setting(i int) *tensor.Tensor {
	if t := c.held(i).host; t != nil {
		return t
	}
	return c.Optional(i)
}

// RequiredSetting is Setting for an input that must be given.
func (c Call) RequiredSetting(i int) *tensor.Tensor {
	if t := c.Setting(i); t != nil {
		return t
	}
	return c.In(i)
}

// placed returns v with its tensor on the model's device.
func (f *Frame) placed(v Value) Value {
	if v.Tensor == nil && v.host != nil {
		v.Tensor = v.host.ToDevice(f.Factory.Device)
	}
	return v
}

func (f *Frame) runsOnHost(s *step) bool {
	return s.mayRunOnHost && f.Factory.Device != tensor.CPU &&
		!slices.ContainsFunc(s.inputs, func(slot int) bool {
			return slot != noSlot && f.values[slot].host == nil
		})
}
