package nnlayers

import (
	"slices"
	"strings"

	"github.com/strut/strut/tensor"
)

// An Option changes a default of a layer. Of two with one name the later wins.
type Option struct {
	name  string
	apply func(*settings)
}

// settings is what options can say. A constructor fills in its defaults and calls with.
type settings struct {
	factory              tensor.Factory
	uninitialized        bool
	weightInit, biasInit Initializer
	noBias               bool

	dropout    float64
	batchFirst bool
	dim        int

	layers, directions int
	recurrentReLU      bool

	paddingIndex *int
	alpha        float64
	interleaved  bool

	trailingSizes []int

	keyWidth, valueWidth, hidden int
	rotary                       *RotaryEmbedding
	activation                   func(*tensor.Tensor) *tensor.Tensor
	normFirst, finalNorm         bool

	loss lossSettings
	window
	interpolate tensor.InterpolateOptions

	eps, momentum            float64
	noAffine, noRunningStats bool
}

// with returns s changed by the options of a constructor, which accepts those named.
func (s settings) with(constructor string, options []Option, accepted ...string) settings {
	for _, option := range options {
		need(option.apply != nil, constructor, "an option is the zero Option")
		if !slices.Contains(accepted, option.name) {
			fail(constructor, nil, "the option %s does not apply; it takes %s", option.name, strings.Join(accepted, ", "))
		}
		option.apply(&s)
	}
	given := func(name string) bool {
		return slices.ContainsFunc(options, func(o Option) bool { return o.name == name })
	}
	for _, pair := range voided {
		if given(pair[0]) && given(pair[1]) {
			fail(constructor, nil, "the option %s does not apply with %s", pair[0], pair[1])
		}
	}
	return s
}

// voided lists pairs of options in which the second would leave the first without effect.
var voided = [][2]string{
	{"BiasInit", "NoBias"}, {"BiasInit", "NoAffine"}, {"WeightInit", "NoAffine"},
	{"Momentum", "NoRunningStats"}, {"Padding", "SamePadding"},
}

// withStorage is with for a layer that has parameters or a stream, and so takes the storage options too.
func (s settings) withStorage(constructor string, options []Option, accepted ...string) settings {
	return s.with(constructor, options, slices.Concat(accepted, []string{"WithFactory", "Uninitialized"})...)
}

// WithFactory builds parameters and buffers in f's dtype and on its device, and draws their
// first values and the layer's random stream from its generator. It is a storage option.
func WithFactory(f tensor.Factory) Option {
	return Option{"WithFactory", func(s *settings) { s.factory = f }}
}

// Uninitialized builds parameters and running statistics with neither values nor memory, for
// a model that is about to be loaded. Using one before that panics with
// tensor.ErrUninitialized. It is a storage option, and overrides any initializer.
func Uninitialized() Option {
	return Option{"Uninitialized", func(s *settings) { s.uninitialized = true }}
}

// WeightInit replaces the default initializer of the weight.
func WeightInit(init Initializer) Option {
	need(init != nil, "WeightInit", "the initializer is nil")
	return Option{"WeightInit", func(s *settings) { s.weightInit = init }}
}

// BiasInit replaces the default initializer of the bias.
func BiasInit(init Initializer) Option {
	need(init != nil, "BiasInit", "the initializer is nil")
	return Option{"BiasInit", func(s *settings) { s.biasInit = init }}
}

// NoBias leaves out the biases.
func NoBias() Option { return Option{"NoBias", func(s *settings) { s.noBias = true }} }

// WithDropout sets the probability of the dropout inside a layer.
func WithDropout(p float64) Option {
	needProbability("WithDropout", p)
	return Option{"WithDropout", func(s *settings) { s.dropout = p }}
}

// BatchFirst makes sequences [batch, length, ...] instead of [length, batch, ...].
func BatchFirst() Option { return Option{"BatchFirst", func(s *settings) { s.batchFirst = true }} }

// Dim sets the dimension that a weight norm or spectral norm treats as the outputs. It is 0
// by default; the weight of a transposed convolution wants 1.
func Dim(dim int) Option { return Option{"Dim", func(s *settings) { s.dim = dim }} }

// Eps sets what a norm adds to the variance.
func Eps(eps float64) Option {
	need(eps > 0, "Eps", "%v is not positive", eps)
	return Option{"Eps", func(s *settings) { s.eps = eps }}
}

// NoAffine leaves out the weight and the bias of a norm.
func NoAffine() Option { return Option{"NoAffine", func(s *settings) { s.noAffine = true }} }
