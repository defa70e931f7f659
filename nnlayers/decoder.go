package nnlayers

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// TransformerDecoderLayer is a [TransformerEncoderLayer] that also attends to a memory, such as an
// encoder's output.
type TransformerDecoderLayer struct {
	module.Base
	SelfAttn, MultiheadAttn *MultiheadAttention
	feedForward
	Norm1, Norm2, Norm3          *LayerNorm
	Dropout1, Dropout2, Dropout3 *Dropout
	normFirst                    bool
}

// NewTransformerDecoderLayer returns a decoder layer. Options: those of
// [NewTransformerEncoderLayer].
func NewTransformerDecoderLayer(width, heads int, options ...Option) *TransformerDecoderLayer {
	const constructor = "NewTransformerDecoderLayer"
	var s transformerSettings
	s.read(constructor, options)
	return s.decoderLayer(constructor, width, heads)
}

func (s *transformerSettings) decoderLayer(
	constructor string, width, heads int,
) *TransformerDecoderLayer {
	cross := s.attentionSettings
	cross.rotary = nil
	return module.Register(&TransformerDecoderLayer{
		SelfAttn:      s.attention(constructor, width, heads),
		MultiheadAttn: cross.attention(constructor, width, heads),
		feedForward:   s.feedForward(width),
		Norm1:         s.layerNorm(width), Norm2: s.layerNorm(width), Norm3: s.layerNorm(width),
		Dropout1: s.dropoutLayer(), Dropout2: s.dropoutLayer(), Dropout3: s.dropoutLayer(),
		normFirst: s.normFirst,
	})
}

// Forward keeps the shape of x. What its positions see of x is up to self, which must say Causal
// to hide the future, and what they see of memory is up to cross.
//
// A cache goes in self. It also keeps the projections of the memory, and refuses another one.
func (l *TransformerDecoderLayer) Forward(
	x, memory *tensor.Tensor, self, cross Attend,
) *tensor.Tensor {
	self.Cache.checkMemory(memory, l.MultiheadAttn.batchDim())
	return l.decode(x, memory, self, cross)
}

func (l *TransformerDecoderLayer) decode(
	x, memory *tensor.Tensor, self, cross Attend,
) *tensor.Tensor {
	x = l.Received(x)
	if cross.Cache != nil {
		kit.Fail("TransformerDecoderLayer", nil, "the Cache goes in self, not in cross")
	}
	x = residual(x, l.Norm1, l.Dropout1, l.normFirst, func(x *tensor.Tensor) *tensor.Tensor {
		return l.SelfAttn.Forward(x, x, x, self)
	})
	x = residual(x, l.Norm2, l.Dropout2, l.normFirst, func(x *tensor.Tensor) *tensor.Tensor {
		return l.MultiheadAttn.attendToMemory(x, memory, cross, self.Cache)
	})
	return l.Observed(residual(x, l.Norm3, l.Dropout3, l.normFirst, l.feed))
}

// TransformerDecoder is a stack of decoder layers.
type TransformerDecoder struct {
	module.Base
	Layers []*TransformerDecoderLayer
	Norm   *LayerNorm `nn:",optional"`
}

// NewTransformerDecoder is [NewTransformerEncoder] for decoder layers.
func NewTransformerDecoder(width, heads, layers int, options ...Option) *TransformerDecoder {
	const constructor = "NewTransformerDecoder"
	var s transformerSettings
	s.read(constructor, options, finalNorm.Into(&s.finalNorm))
	return s.decoder(constructor, width, heads, layers)
}

func (s *transformerSettings) decoder(
	constructor string, width, heads, layers int,
) *TransformerDecoder {
	kit.NeedPositive(constructor, width, heads, layers)
	d := &TransformerDecoder{}
	for range layers {
		d.Layers = append(d.Layers, s.decoderLayer(constructor, width, heads))
	}
	if s.finalNorm {
		d.Norm = s.layerNorm(width)
	}
	return module.Register(d)
}

// Forward passes x through each layer; see [TransformerDecoderLayer.Forward].
func (d *TransformerDecoder) Forward(x, memory *tensor.Tensor, self, cross Attend) *tensor.Tensor {
	x = d.Received(x)
	cache := self.Cache
	for i, layer := range d.Layers {
		if i == 0 { // The memory is checked once for all layers.
			cache.checkMemory(memory, layer.MultiheadAttn.batchDim())
		}
		self.Cache = cache.Layer(i)
		x = layer.decode(x, memory, self, cross)
	}
	if d.Norm != nil {
		x = d.Norm.Forward(x)
	}
	return d.Observed(x)
}
