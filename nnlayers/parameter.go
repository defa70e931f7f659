package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// NewParameter returns a parameter with values from init. It takes the storage options, so
// that a layer of your own can pass them on as the layers here do.
func NewParameter(init Initializer, shape []int, options ...Option) *grad.Parameter {
	kit.Need(init != nil, "NewParameter", "the initializer is nil")
	return readStorage("NewParameter", options).Parameter(init, shape...)
}

// NewStream returns the random stream of a stochastic layer of your own. It takes the storage
// options, and so splits off the generator of [WithFactory], or else off the default one.
func NewStream(options ...Option) *tensor.Generator {
	return readStorage("NewStream", options).Stream()
}

// StorageOnly panics unless each option is a storage option. A model that passes its options on
// to all its layers calls it first: a [WeightInit] would otherwise reach its norms too.
func StorageOnly(constructor string, options ...Option) { readStorage(constructor, options) }

// readStorage returns the builder for a constructor that takes the storage options alone.
func readStorage(constructor string, options []Option) kit.Builder {
	var b kit.Builder
	b.Read(constructor, options)
	return b
}
