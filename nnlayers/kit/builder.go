package kit

import (
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// The settings behind the options of package nnlayers that have the same names.
var (
	WithFactory   = NewSetting[tensor.Factory]("WithFactory")
	Uninitialized = NewSetting[bool]("Uninitialized")
	WeightInit    = NewSetting[Initializer]("WeightInit")
	BiasInit      = NewSetting[Initializer]("BiasInit")
	NoBias        = NewSetting[bool]("NoBias", BiasInit)
	NoAffine      = NewSetting[bool]("NoAffine", WeightInit, BiasInit)
	Eps           = NewSetting[float64]("Eps")
	WithDropout   = NewSetting[float64]("WithDropout")
	BatchFirst    = NewSetting[bool]("BatchFirst")
)

// A Builder makes the parameters, buffers and random streams of a layer as its options ask.
// The zero value makes them in float32 on the CPU, from the default generator.
type Builder struct {
	Factory              tensor.Factory
	Uninitialized        bool
	WeightInit, BiasInit Initializer // nil for the layer's default
	NoBias, NoAffine     bool
}

// Read is the function [Read] for a layer that also takes the storage options, WithFactory and
// Uninitialized.
func (b *Builder) Read(constructor string, options []Option, accepted ...Accepted) {
	Read(constructor, options, slices.Concat(accepted...),
		WithFactory.Into(&b.Factory), Uninitialized.Into(&b.Uninitialized))
}

// AcceptWeightInit accepts the option WeightInit.
func (b *Builder) AcceptWeightInit() Accepted { return WeightInit.Into(&b.WeightInit) }

// AcceptWeightAndBias accepts the options of a linear layer: NoBias, WeightInit and BiasInit.
func (b *Builder) AcceptWeightAndBias() Accepted {
	return slices.Concat(NoBias.Into(&b.NoBias), b.AcceptWeightInit(), BiasInit.Into(&b.BiasInit))
}

// AcceptAffine accepts the options of a norm: NoAffine, WeightInit and BiasInit.
func (b *Builder) AcceptAffine() Accepted {
	return slices.Concat(
		NoAffine.Into(&b.NoAffine), b.AcceptWeightInit(), BiasInit.Into(&b.BiasInit))
}

// Storage returns the storage options, for a layer to pass on to its children.
func (b Builder) Storage() []Option {
	return []Option{WithFactory.Option(b.Factory), Uninitialized.Option(b.Uninitialized)}
}

// Buffer returns a tensor with values from init, or under Uninitialized with none.
func (b Builder) Buffer(init Initializer, shape ...int) *tensor.Tensor {
	if b.Uninitialized {
		return b.Factory.Uninitialized(shape...)
	}
	return init.draw(b.Factory, shape)
}

// Parameter is [Builder.Buffer] for a parameter.
func (b Builder) Parameter(init Initializer, shape ...int) *grad.Parameter {
	return grad.NewParameter(b.Buffer(init, shape...))
}

// Weight returns a parameter with values from WeightInit, or else from byDefault.
func (b Builder) Weight(byDefault Initializer, shape ...int) *grad.Parameter {
	if b.WeightInit != nil {
		return b.Parameter(b.WeightInit, shape...)
	}
	return b.Parameter(byDefault, shape...)
}

// Bias returns a parameter with values from BiasInit, or else from byDefault; under NoBias, nil.
func (b Builder) Bias(byDefault Initializer, shape ...int) *grad.Parameter {
	switch {
	case b.NoBias:
		return nil
	case b.BiasInit != nil:
		return b.Parameter(b.BiasInit, shape...)
	}
	return b.Parameter(byDefault, shape...)
}

// Affine returns the weight and the bias of a norm, by default ones and zeros. Under NoAffine
// both are nil.
func (b Builder) Affine(shape ...int) (weight, bias *grad.Parameter) {
	if b.NoAffine {
		return nil, nil
	}
	return b.Weight(tensor.Factory.Ones, shape...), b.Bias(tensor.Factory.Zeros, shape...)
}

// Stream returns a new random stream, split off the factory's generator or the default one.
func (b Builder) Stream() *tensor.Generator {
	if b.Factory.Generator != nil {
		return b.Factory.Generator.Split()
	}
	return tensor.NewStream()
}
