package nnlayers

import (
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// Identity returns its input. It holds the place of a layer that was taken out.
type Identity struct{ module.Base }

// NewIdentity returns an identity layer.
func NewIdentity() *Identity { return module.Register(&Identity{}) }

// Forward returns x itself.
func (l *Identity) Forward(x *tensor.Tensor) *tensor.Tensor { return l.Observed(l.Received(x)) }

// Flatten joins all dimensions after the batch into one.
type Flatten struct{ module.Base }

// NewFlatten returns a flatten layer.
func NewFlatten() *Flatten { return module.Register(&Flatten{}) }

// Forward maps x [batch, ...] to [batch, features], as a view where the strides allow one.
func (l *Flatten) Forward(x *tensor.Tensor) *tensor.Tensor {
	return l.Observed(l.Received(x).Flatten(1, -1))
}

// Unflatten splits one dimension into several.
type Unflatten struct {
	module.Base
	dim   int
	sizes []int
}

// NewUnflatten returns a layer that splits dim into sizes, one of which may be -1.
func NewUnflatten(dim int, sizes ...int) *Unflatten {
	return module.Register(&Unflatten{dim: dim, sizes: slices.Clone(sizes)})
}

// Forward returns a view of x.
func (l *Unflatten) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = l.Received(x)
	return l.Observed(x.Unflatten(l.dim, l.sizes...))
}
