package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// NewParameter returns a parameter with values from init. It takes the storage options, so
// that a layer of your own can pass them on as the layers here do.
func NewParameter(init Initializer, shape []int, options ...Option) *grad.Parameter {
	need(init != nil, "NewParameter", "the initializer is nil")
	return settings{}.withStorage("NewParameter", options).parameter(init, shape...)
}

// NewStream returns the random stream of a stochastic layer of your own. It takes the storage
// options, and so splits off the generator of [WithFactory], or else off the default one.
func NewStream(options ...Option) *tensor.Generator {
	return settings{}.withStorage("NewStream", options).stream()
}

// StorageOnly panics unless each option is a storage option. A model that passes its options on
// to all its layers calls it first: a [WeightInit] would otherwise reach its norms too.
func StorageOnly(constructor string, options ...Option) { settings{}.withStorage(constructor, options) }

func (s settings) values(init Initializer, shape ...int) *tensor.Tensor {
	if s.uninitialized {
		return s.factory.Uninitialized(shape...)
	}
	return init.draw(s.factory, shape)
}

func (s settings) parameter(init Initializer, shape ...int) *grad.Parameter {
	return grad.NewParameter(s.values(init, shape...))
}

// weight returns a parameter from WeightInit's initializer, or else from standard.
func (s settings) weight(standard Initializer, shape ...int) *grad.Parameter {
	if s.weightInit != nil {
		return s.parameter(s.weightInit, shape...)
	}
	return s.parameter(standard, shape...)
}

// bias is weight for BiasInit. With NoBias it returns nil.
func (s settings) bias(standard Initializer, shape ...int) *grad.Parameter {
	switch {
	case s.noBias:
		return nil
	case s.biasInit != nil:
		return s.parameter(s.biasInit, shape...)
	}
	return s.parameter(standard, shape...)
}

// stream returns the random stream of a new stochastic layer.
func (s settings) stream() *tensor.Generator {
	if s.factory.Generator != nil {
		return s.factory.Generator.Split()
	}
	return tensor.NewStream()
}

// storage returns the storage options, for a layer to pass on to its children.
func (s settings) storage(more ...Option) []Option {
	more = append(more, WithFactory(s.factory))
	if s.uninitialized {
		more = append(more, Uninitialized())
	}
	return more
}

// affine returns the weight and the bias of a norm, or with NoAffine neither.
func (s settings) affine(shape ...int) (weight, bias *grad.Parameter) {
	if s.noAffine {
		return nil, nil
	}
	return s.weight(Constant(1), shape...), s.bias(Constant(0), shape...)
}
