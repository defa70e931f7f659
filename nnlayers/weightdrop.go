package nnlayers

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// WeightDrop is a parametrization that applies dropout to a weight, with a new mask for each
// training pass. The stored weight gets the gradient.
type WeightDrop struct {
	module.Base
	P         float64
	wholeRows bool
	stream    *tensor.Generator
}

// NewWeightDrop returns a weight drop that zeroes each element with probability p. It takes the
// storage options.
func NewWeightDrop(p float64, options ...Option) *WeightDrop {
	kit.NeedProbability("NewWeightDrop", p)
	stream := readStorage("NewWeightDrop", options).Stream()
	return module.Register(&WeightDrop{P: p, stream: stream})
}

// NewVariationalWeightDrop is [NewWeightDrop] for whole rows: slices along dimension 0.
func NewVariationalWeightDrop(p float64, options ...Option) *WeightDrop {
	d := NewWeightDrop(p, options...)
	d.wholeRows = true
	return d
}

// Apply implements grad.Parametrization.
func (d *WeightDrop) Apply(weight *tensor.Tensor) *tensor.Tensor {
	switch {
	case !d.TrainingFor(weight) || d.P == 0:
		return d.Observed(weight)
	case d.wholeRows:
		return d.Observed(weight.Mul(dropoutMask(weight, d.P, d.stream, leadingShape(weight, 1))))
	}
	return d.Observed(weight.Dropout(d.P, d.stream))
}
