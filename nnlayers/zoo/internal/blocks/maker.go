// Package blocks holds what the zoo's models share: making layers, attention and padding.
package blocks

import (
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// A Maker makes layers with a model's storage options, initialized as in transformers: weights
// from a normal distribution, and biases at zero.
type Maker struct {
	// Std is the standard deviation of the weights.
	Std     float64
	storage []nnlayers.Option
}

// NewMaker panics in the constructor's name unless each option is a storage option.
func NewMaker(constructor string, options []nnlayers.Option) Maker {
	nnlayers.StorageOnly(constructor, options...)
	return Maker{Std: 0.02, storage: options}
}

// OptionsOrLike returns the options or, if there are none, the one for the model's dtype and device.
func OptionsOrLike(options []nnlayers.Option, model module.Module) []nnlayers.Option {
	if len(options) > 0 {
		return options
	}
	for _, p := range module.Parameters(model) {
		f := tensor.Factory{DType: p.Stored().DType(), Device: p.Stored().Device()}
		return []nnlayers.Option{nnlayers.WithFactory(f)}
	}
	return nil
}

// With returns a layer's own options and the storage options.
func (m Maker) With(own ...nnlayers.Option) []nnlayers.Option {
	return slices.Concat(own, m.storage)
}

func (m Maker) normal() nnlayers.Option { return nnlayers.WeightInit(nnlayers.Normal(0, m.Std)) }

// Linear returns a linear layer with a bias.
func (m Maker) Linear(in, out int) *nnlayers.Linear { return m.Projection(in, out, true) }

// Projection returns a linear layer with or without a bias.
func (m Maker) Projection(in, out int, biased bool) *nnlayers.Linear {
	bias := nnlayers.NoBias()
	if biased {
		bias = nnlayers.BiasInit(nnlayers.Constant(0))
	}
	return nnlayers.NewLinear(in, out, m.With(m.normal(), bias)...)
}

// Embedding returns a table of vectors.
func (m Maker) Embedding(rows, width int) *nnlayers.Embedding {
	return nnlayers.NewEmbedding(rows, width, m.With(m.normal())...)
}

// LayerNorm returns a layer norm over the last dimension.
func (m Maker) LayerNorm(width int, eps float64) *nnlayers.LayerNorm {
	return nnlayers.NewLayerNorm(width, m.With(nnlayers.Eps(eps))...)
}

// Norm returns a layer norm with or without a bias.
func (m Maker) Norm(width int, eps float64, biased bool) *nnlayers.LayerNorm {
	if biased {
		return m.LayerNorm(width, eps)
	}
	return nnlayers.NewLayerNorm(width, m.With(nnlayers.Eps(eps), nnlayers.NoBias())...)
}

// PaddedEmbedding returns a table whose row of padding, unless that is nil, starts as zeros and gets
// no gradient from lookups.
func (m Maker) PaddedEmbedding(rows, width int, padding *int) *nnlayers.Embedding {
	if padding == nil {
		return m.Embedding(rows, width)
	}
	return nnlayers.NewEmbedding(rows, width, m.With(m.normal(), nnlayers.PaddingIndex(*padding))...)
}

// RMSNorm returns an RMS norm over the last dimension.
func (m Maker) RMSNorm(width int, eps float64) *nnlayers.RMSNorm {
	return nnlayers.NewRMSNorm(width, m.With(nnlayers.Eps(eps))...)
}

// Dropout returns a dropout layer with a random stream of its own.
func (m Maker) Dropout(p float64) *nnlayers.Dropout { return nnlayers.NewDropout(p, m.storage...) }

// Stream returns a random stream for the dropout inside attention.
func (m Maker) Stream() *tensor.Generator { return nnlayers.NewStream(m.storage...) }
