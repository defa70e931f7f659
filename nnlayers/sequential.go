package nnlayers

import (
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// A Layer is a module that maps one tensor to another.
type Layer interface {
	module.Module
	Forward(x *tensor.Tensor) *tensor.Tensor
}

// Sequential runs layers one after another. Their keys are their positions, as in "0.weight".
type Sequential struct {
	module.Base
	Layers []Layer `nn:",inline"`
}

// NewSequential returns the chain of layers. Append to its Layers to lengthen it.
func NewSequential(layers ...Layer) *Sequential {
	return module.Register(&Sequential{Layers: slices.Clone(layers)})
}

// Forward passes x through each layer in turn.
func (s *Sequential) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = s.Received(x)
	for rest := s.Layers; len(rest) > 0; {
		x, rest = forwardFirst(x, rest)
	}
	return s.Observed(x)
}
