package main

import (
	"fmt"
	"slices"

	"github.com/strut/strut/tensor"
)

// An operand describes a tensor that each side fills from its own generator.
type operand struct {
	Kind  string `json:"kind"`
	Bound int    `json:"bound"` // of integers
	Shape []int  `json:"shape"`
}

// followsDType reports whether the operand has the dtype that is being timed.
func (o operand) followsDType() bool { return o.Kind != "mask" && o.Bound == 0 }

// hasGradient leaves out the floats that are data, such as a loss's target.
func (o operand) hasGradient() bool {
	return o.followsDType() && o.Kind != "target" && o.Kind != "signs"
}

// values is the twin of the function of that name in peer.py.
func (o operand) values(dtype tensor.DType) (*tensor.Tensor, error) {
	switch o.Kind {
	case "normal":
		return tensor.Randn(o.Shape...).To(dtype), nil
	case "unit", "target":
		return tensor.Factory{}.Uniform(0.05, 0.95, o.Shape...).To(dtype), nil
	case "logs":
		return tensor.Randn(o.Shape...).LogSoftmax(-1).To(dtype), nil
	case "large":
		return tensor.Factory{}.Uniform(1.05, 9, o.Shape...).To(dtype), nil
	case "complex":
		return tensor.Complex(tensor.Randn(o.Shape...).To(dtype), tensor.Randn(o.Shape...).To(dtype)), nil
	case "ones":
		return tensor.Ones(o.Shape...).To(dtype), nil
	case "signs":
		return tensor.RandInt(2, o.Shape...).MulScalar(2).SubScalar(1).To(dtype), nil
	case "sorted":
		sorted, _ := tensor.Randn(o.Shape...).Sort(-1)
		return sorted.To(dtype), nil
	case "definite":
		x, n := tensor.Randn(o.Shape...), o.Shape[len(o.Shape)-1]
		return x.MatMul(x.Transpose(-1, -2)).DivScalar(float64(n)).Add(tensor.Eye(n)).To(dtype), nil
	case "mask":
		return tensor.Rand(o.Shape...).LtScalar(0.5), nil
	case "index":
		return tensor.RandInt(o.Bound, o.Shape...), nil
	case "count":
		return tensor.RandInt(o.Bound, o.Shape...).AddScalar(1), nil
	}
	return nil, fmt.Errorf("there is no kind of operand %q", o.Kind)
}

// laidOut returns t's values, stored as layout says. A vector cannot be transposed, so is stepped.
func laidOut(t *tensor.Tensor, layout string) *tensor.Tensor {
	switch {
	case layout == "contiguous" || t.Rank() == 0:
		return t
	case layout == "transposed" && t.Rank() > 1:
		return t.Transpose(-1, -2).Contiguous().Transpose(-1, -2).Detach()
	}
	return tensor.Stack(-1, slices.Repeat([]*tensor.Tensor{t}, 2)...).Select(-1, 0).Detach()
}
