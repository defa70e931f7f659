package nnlayers

import (
	"slices"

	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// NewZeroPad returns a layer that pads with zeros. The widths are pairs of before and after, from
// the last dimension on, so PyTorch's ZeroPad2d(1) is NewZeroPad(1, 1, 1, 1).
func NewZeroPad(widths ...int) *Func { return newPad("ZeroPad", tensor.PadZeros, widths) }

// NewConstantPad is [NewZeroPad] with another value.
func NewConstantPad(value float64, widths ...int) *Func {
	widths = pairsOf("NewConstantPad", widths)
	return NewFunc("ConstantPad", func(x *tensor.Tensor) *tensor.Tensor {
		return x.PadValue(value, widths...)
	})
}

// NewReflectionPad is [NewZeroPad] with the input's mirror image.
func NewReflectionPad(widths ...int) *Func {
	return newPad("ReflectionPad", tensor.PadReflect, widths)
}

// NewReplicationPad is [NewZeroPad] with the input's outermost elements.
func NewReplicationPad(widths ...int) *Func {
	return newPad("ReplicationPad", tensor.PadReplicate, widths)
}

// NewCircularPad is [NewZeroPad] with the input's other end.
func NewCircularPad(widths ...int) *Func {
	return newPad("CircularPad", tensor.PadCircular, widths)
}

func newPad(name string, mode tensor.PadMode, widths []int) *Func {
	widths = pairsOf("New"+name, widths)
	return NewFunc(name, func(x *tensor.Tensor) *tensor.Tensor {
		return x.PadWith(mode, widths...)
	})
}

func pairsOf(constructor string, widths []int) []int {
	kit.Need(len(widths) > 0 && len(widths)%2 == 0, constructor,
		"the widths %v are not pairs, such as left, right, top, bottom", widths)
	return slices.Clone(widths)
}
