package nnlayers

import (
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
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
func NewTransformer(
	width, heads, encoderLayers, decoderLayers int, options ...Option,
) *Transformer {
	var s transformerSettings
	s.read("NewTransformer", options)
	s.finalNorm, s.WeightInit = true, XavierUniform(1)
	return module.Register(&Transformer{
		Encoder: s.encoder("NewTransformer", width, heads, encoderLayers),
		Decoder: s.decoder("NewTransformer", width, heads, decoderLayers),
	})
}

// Forward encodes source under encode and decodes target under decode, which must say Causal to
// hide the future. The source's KeyPadding also hides those positions from the decoder.
func (t *Transformer) Forward(source, target *tensor.Tensor, encode, decode Attend) *tensor.Tensor {
	memory := t.Encoder.ForwardWith(t.Received(source), encode)
	cross := Attend{KeyPadding: encode.KeyPadding}
	return t.Observed(t.Decoder.Forward(target, memory, decode, cross))
}

var (
	feedForwardWidth = kit.NewSetting[int]("FeedForward")
	withActivation   = kit.NewSetting[func(*tensor.Tensor) *tensor.Tensor]("WithActivation")
	normFirst        = kit.NewSetting[bool]("NormFirst")
	finalNorm        = kit.NewSetting[bool]("FinalNorm")
)

// FeedForward sets the hidden width of a transformer layer's feed-forward network.
func FeedForward(width int) Option {
	kit.NeedPositive("FeedForward", width)
	return feedForwardWidth.Option(width)
}

// WithActivation sets the activation of a transformer layer, as in
// WithActivation((*tensor.Tensor).GELU).
func WithActivation(fn func(x *tensor.Tensor) *tensor.Tensor) Option {
	kit.Need(fn != nil, "WithActivation", "the function is nil")
	return withActivation.Option(fn)
}

// NormFirst puts each norm of a transformer layer before its branch, instead of after the sum.
func NormFirst() Option { return normFirst.Option(true) }

// FinalNorm ends an encoder or a decoder in a layer norm, as one with [NormFirst] should.
func FinalNorm() Option { return finalNorm.Option(true) }

type transformerSettings struct {
	attentionSettings
	hidden               int
	activation           func(*tensor.Tensor) *tensor.Tensor
	eps                  float64
	normFirst, finalNorm bool
}

// read sets the defaults, and then the options of a transformer layer and any more.
func (s *transformerSettings) read(constructor string, options []Option, more ...kit.Accepted) {
	s.hidden, s.activation, s.dropout, s.eps = 2048, (*tensor.Tensor).ReLU, 0.1, 1e-5
	s.Read(constructor, options, slices.Concat(more...), s.accept(),
		feedForwardWidth.Into(&s.hidden), withActivation.Into(&s.activation),
		normFirst.Into(&s.normFirst), kit.Eps.Into(&s.eps))
}

// feedForward is embedded in encoder and decoder layers, and adds nothing to their keys.
type feedForward struct {
	Linear1    *Linear
	Dropout    *Dropout
	Linear2    *Linear
	activation func(*tensor.Tensor) *tensor.Tensor
}

func (s *transformerSettings) feedForward(width int) feedForward {
	return feedForward{
		Linear1:    newLinear(s.Builder, width, s.hidden),
		Dropout:    s.dropoutLayer(),
		Linear2:    newLinear(s.Builder, s.hidden, width),
		activation: s.activation,
	}
}

func (f *feedForward) feed(x *tensor.Tensor) *tensor.Tensor {
	return f.Linear2.Forward(f.Dropout.Forward(f.activation(f.Linear1.Forward(x))))
}

func (s *transformerSettings) layerNorm(width int) *LayerNorm {
	options := append(s.Storage(), Eps(s.eps))
	if s.NoBias {
		options = append(options, NoBias())
	}
	return NewLayerNorm(width, options...)
}

func (s *transformerSettings) dropoutLayer() *Dropout {
	return NewDropout(s.dropout, s.Storage()...)
}

// residual adds a branch to x. The sum is a new tensor, so that the branch's output can be
// observed.
func residual(
	x *tensor.Tensor, norm *LayerNorm, dropout *Dropout, normFirst bool,
	branch func(*tensor.Tensor) *tensor.Tensor,
) *tensor.Tensor {
	if normFirst {
		return x.Add(dropout.Forward(branch(norm.Forward(x))))
	}
	return norm.Forward(x.Add(dropout.Forward(branch(x))))
}
