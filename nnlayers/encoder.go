package nnlayers

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// TransformerEncoderLayer is self-attention and then a feed-forward network, each with a residual
// connection and a layer norm. It takes sequences as [MultiheadAttention] does.
type TransformerEncoderLayer struct {
	module.Base
	SelfAttn *MultiheadAttention
	feedForward
	Norm1, Norm2       *LayerNorm
	Dropout1, Dropout2 *Dropout
	normFirst          bool
}

// NewTransformerEncoderLayer returns an encoder layer. Options: [BatchFirst], [FeedForward] (2048),
// [WithActivation] (ReLU), [WithDropout] (0.1), [NormFirst], [Eps] (1e-5), [NoBias], [WithRotary].
func NewTransformerEncoderLayer(width, heads int, options ...Option) *TransformerEncoderLayer {
	const constructor = "NewTransformerEncoderLayer"
	var s transformerSettings
	s.read(constructor, options)
	return s.encoderLayer(constructor, width, heads)
}

func (s *transformerSettings) encoderLayer(
	constructor string, width, heads int,
) *TransformerEncoderLayer {
	return module.Register(&TransformerEncoderLayer{
		SelfAttn:    s.attention(constructor, width, heads),
		feedForward: s.feedForward(width),
		Norm1:       s.layerNorm(width), Norm2: s.layerNorm(width),
		Dropout1: s.dropoutLayer(), Dropout2: s.dropoutLayer(),
		normFirst: s.normFirst,
	})
}

// Forward lets every position of x see every other, and keeps its shape.
func (l *TransformerEncoderLayer) Forward(x *tensor.Tensor) *tensor.Tensor {
	return l.ForwardWith(x, Attend{})
}

// ForwardWith is Forward with masks or a cache.
func (l *TransformerEncoderLayer) ForwardWith(x *tensor.Tensor, attend Attend) *tensor.Tensor {
	x = l.Received(x)
	x = residual(x, l.Norm1, l.Dropout1, l.normFirst, func(x *tensor.Tensor) *tensor.Tensor {
		return l.SelfAttn.Forward(x, x, x, attend)
	})
	return l.Observed(residual(x, l.Norm2, l.Dropout2, l.normFirst, l.feed))
}

// TransformerEncoder is a stack of encoder layers. With Attend.Causal it is the body of a language
// model.
type TransformerEncoder struct {
	module.Base
	Layers []*TransformerEncoderLayer
	Norm   *LayerNorm `nn:",optional"`
}

// NewTransformerEncoder returns a stack whose layers, unlike PyTorch's, do not start as copies of
// one another. Options: those of [NewTransformerEncoderLayer], and [FinalNorm].
func NewTransformerEncoder(width, heads, layers int, options ...Option) *TransformerEncoder {
	const constructor = "NewTransformerEncoder"
	var s transformerSettings
	s.read(constructor, options, finalNorm.Into(&s.finalNorm))
	return s.encoder(constructor, width, heads, layers)
}

func (s *transformerSettings) encoder(
	constructor string, width, heads, layers int,
) *TransformerEncoder {
	kit.NeedPositive(constructor, width, heads, layers)
	e := &TransformerEncoder{}
	for range layers {
		e.Layers = append(e.Layers, s.encoderLayer(constructor, width, heads))
	}
	if s.finalNorm {
		e.Norm = s.layerNorm(width)
	}
	return module.Register(e)
}

// Forward lets every position of x see every other, and keeps its shape.
func (e *TransformerEncoder) Forward(x *tensor.Tensor) *tensor.Tensor {
	return e.ForwardWith(x, Attend{})
}

// ForwardWith is Forward with masks or a cache.
func (e *TransformerEncoder) ForwardWith(x *tensor.Tensor, attend Attend) *tensor.Tensor {
	x = e.Received(x)
	cache := attend.Cache
	for i, layer := range e.Layers {
		attend.Cache = cache.Layer(i)
		x = layer.ForwardWith(x, attend)
	}
	if e.Norm != nil {
		x = e.Norm.Forward(x)
	}
	return e.Observed(x)
}
