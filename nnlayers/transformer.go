package nnlayers

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// Transformer is an encoder and a decoder, each with a final norm. To decode step by step, call
// the two yourself.
type Transformer struct {
	module.Base
	Encoder *TransformerEncoder
	Decoder *TransformerDecoder
}

// NewTransformer returns a transformer whose matrices start from XavierUniform(1).
// Options: those of [NewTransformerEncoderLayer].
func NewTransformer(width, heads, encoderLayers, decoderLayers int, options ...Option) *Transformer {
	s := transformerSettings("NewTransformer", options)
	s.finalNorm, s.weightInit = true, XavierUniform(1)
	return module.Register(&Transformer{
		Encoder: s.encoder("NewTransformer", width, heads, encoderLayers),
		Decoder: s.decoder("NewTransformer", width, heads, decoderLayers),
	})
}

// Forward encodes source under encode and decodes target under decode, which must say Causal to
// hide the future. The source's KeyPadding also hides those positions from the decoder.
func (t *Transformer) Forward(source, target *tensor.Tensor, encode, decode Attend) *tensor.Tensor {
	memory := t.Encoder.ForwardWith(source, encode)
	return t.Observed(t.Decoder.Forward(target, memory, decode, Attend{KeyPadding: encode.KeyPadding}))
}

// FeedForward sets the hidden width of a transformer layer's feed-forward network.
func FeedForward(width int) Option {
	needPositive("FeedForward", width)
	return Option{"FeedForward", func(s *settings) { s.hidden = width }}
}

// WithActivation sets the activation of a transformer layer, as in WithActivation((*tensor.Tensor).GELU).
func WithActivation(fn func(x *tensor.Tensor) *tensor.Tensor) Option {
	need(fn != nil, "WithActivation", "the function is nil")
	return Option{"WithActivation", func(s *settings) { s.activation = fn }}
}

// NormFirst puts each norm of a transformer layer before its branch, instead of after the sum.
func NormFirst() Option { return Option{"NormFirst", func(s *settings) { s.normFirst = true }} }

// FinalNorm ends an encoder or a decoder in a layer norm, as one with [NormFirst] should.
func FinalNorm() Option { return Option{"FinalNorm", func(s *settings) { s.finalNorm = true }} }

func transformerSettings(constructor string, options []Option, more ...string) settings {
	return settings{hidden: 2048, activation: (*tensor.Tensor).ReLU, dropout: 0.1, eps: 1e-5}.withStorage(constructor, options,
		append(more, "BatchFirst", "FeedForward", "WithActivation", "WithDropout", "NormFirst", "Eps", "NoBias", "WithRotary")...)
}

// feedForward is embedded in encoder and decoder layers, and adds nothing to their keys.
type feedForward struct {
	Linear1    *Linear
	Dropout    *Dropout
	Linear2    *Linear
	activation func(*tensor.Tensor) *tensor.Tensor
}

func (s settings) feedForward(width int) feedForward {
	return feedForward{s.linear(width, s.hidden), s.dropoutLayer(), s.linear(s.hidden, width), s.activation}
}

func (f *feedForward) feed(x *tensor.Tensor) *tensor.Tensor {
	return f.Linear2.Forward(f.Dropout.Forward(f.activation(f.Linear1.Forward(x))))
}

func (s settings) layerNorm(width int) *LayerNorm {
	options := s.storage(Eps(s.eps))
	if s.noBias {
		options = append(options, NoBias())
	}
	return NewLayerNorm(width, options...)
}

func (s settings) dropoutLayer() *Dropout { return NewDropout(s.dropout, s.storage()...) }

// residual adds a branch to x. The sum is a new tensor, so that the branch's output can be observed.
func residual(x *tensor.Tensor, norm *LayerNorm, dropout *Dropout, normFirst bool, branch func(*tensor.Tensor) *tensor.Tensor) *tensor.Tensor {
	if normFirst {
		return x.Add(dropout.Forward(branch(norm.Forward(x))))
	}
	return norm.Forward(x.Add(dropout.Forward(branch(x))))
}
