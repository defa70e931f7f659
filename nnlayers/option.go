package nnlayers

import (
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// An Option changes a default of a layer. Of two with one name the later wins.
// To declare options of your own, see package [kit].
type Option = kit.Option

// WithFactory builds parameters and buffers in f's dtype and on its device, and draws their
// first values and the layer's random stream from its generator. It is a storage option.
func WithFactory(f tensor.Factory) Option { return kit.WithFactory.Option(f) }

// Uninitialized builds parameters and running statistics with neither values nor memory, for
// a model that is about to be loaded. Using one before that panics with
// tensor.ErrUninitialized. It is a storage option, and overrides any initializer.
func Uninitialized() Option { return kit.Uninitialized.Option(true) }

// WeightInit replaces the default initializer of the weight.
func WeightInit(init Initializer) Option {
	kit.Need(init != nil, "WeightInit", "the initializer is nil")
	return kit.WeightInit.Option(init)
}

// BiasInit replaces the default initializer of the bias.
func BiasInit(init Initializer) Option {
	kit.Need(init != nil, "BiasInit", "the initializer is nil")
	return kit.BiasInit.Option(init)
}

// NoBias leaves out the biases.
func NoBias() Option { return kit.NoBias.Option(true) }

// WithDropout sets the probability of the dropout inside a layer.
func WithDropout(p float64) Option {
	kit.NeedProbability("WithDropout", p)
	return kit.WithDropout.Option(p)
}

// BatchFirst makes sequences [batch, length, ...] instead of [length, batch, ...].
func BatchFirst() Option { return kit.BatchFirst.Option(true) }

// Eps sets what a norm adds to the variance.
func Eps(eps float64) Option {
	kit.Need(eps > 0, "Eps", "%v is not positive", eps)
	return kit.Eps.Option(eps)
}

// NoAffine leaves out the weight and the bias of a norm.
func NoAffine() Option { return kit.NoAffine.Option(true) }
