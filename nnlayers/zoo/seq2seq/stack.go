package seq2seq

import (
	"cmp"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Config is what the config.json files of BART and Whisper have in common, by their JSON names.
type Config struct {
	Vocab         int    `json:"vocab_size"`
	Width         int    `json:"d_model"`
	EncoderLayers int    `json:"encoder_layers"`
	DecoderLayers int    `json:"decoder_layers"`
	EncoderHeads  int    `json:"encoder_attention_heads"`
	DecoderHeads  int    `json:"decoder_attention_heads"`
	EncoderHidden int    `json:"encoder_ffn_dim"`
	DecoderHidden int    `json:"decoder_ffn_dim"`
	Activation    string `json:"activation_function"` // empty stands for "gelu"
	// Tied makes the head share the tokens' vectors.
	Tied bool `json:"tie_word_embeddings"`

	Start   int64 `json:"decoder_start_token_id"`
	Padding int   `json:"pad_token_id"`

	// Dropout applies to the embeddings and to each branch.
	Dropout           float64 `json:"dropout"`
	AttentionDropout  float64 `json:"attention_dropout"`
	ActivationDropout float64 `json:"activation_dropout"`
	// These are the chances that a training pass skips a layer.
	EncoderLayerDrop float64 `json:"encoder_layerdrop"`
	DecoderLayerDrop float64 `json:"decoder_layerdrop"`
	// Std is that of new weights. Zero stands for 0.02.
	Std float64 `json:"init_std,omitempty"`
}

// A Style is how the layers of two families differ.
type Style struct {
	// NormFirst puts each norm at the start of its branch, and not after the sum.
	NormFirst bool
	KeyBias   bool
}

// A Stack is the layers of an encoder or a decoder.
type Stack struct {
	module.Base
	Layers    []*Layer
	layerDrop float64
	stream    *tensor.Generator
}

// A Layer is self-attention, in a decoder attention to the source, and an MLP.
type Layer struct {
	module.Base
	SelfAttn             *Attention
	SelfAttnLayerNorm    *nnlayers.LayerNorm
	EncoderAttn          *Attention          `nn:",optional"`
	EncoderAttnLayerNorm *nnlayers.LayerNorm `nn:",optional"`
	FC1, FC2             *nnlayers.Linear
	FinalLayerNorm       *nnlayers.LayerNorm
	Activation           *nnlayers.Func
	Drop, ActivationDrop *nnlayers.Dropout
	normFirst            bool
}

// Attention holds the projections of multi-head attention.
type Attention struct {
	module.Base
	QProj, KProj, VProj, OutProj *nnlayers.Linear
	headWidth                    int
	dropout                      float64
	stream                       *tensor.Generator
}

// NewStacks returns the layers of an encoder and of its decoder. It takes the storage options of
// nnlayers, and panics with a *tensor.Error if the sizes make no sense.
func NewStacks(c Config, style Style, options ...nnlayers.Option) (encoder, decoder *Stack) {
	const op = "seq2seq.NewStacks"
	if min(c.Vocab, c.Width, c.EncoderLayers, c.DecoderLayers, c.EncoderHeads, c.DecoderHeads) <= 0 ||
		c.Width%c.EncoderHeads != 0 || c.Width%c.DecoderHeads != 0 {
		kit.Fail(op, nil, "needs positive sizes and a width that the heads divide, not %+v", c)
	}
	if err := arch.CheckLayers(c.EncoderLayers, c.DecoderLayers); err != nil {
		kit.Fail(op, nil, "%w", err)
	}
	maker := blocks.NewMaker(op, options)
	maker.Std = cmp.Or(c.Std, maker.Std)
	attention := func(heads int) *Attention {
		return module.Register(&Attention{
			QProj:     maker.Linear(c.Width, c.Width),
			KProj:     maker.Projection(c.Width, c.Width, style.KeyBias),
			VProj:     maker.Linear(c.Width, c.Width),
			OutProj:   maker.Linear(c.Width, c.Width),
			headWidth: c.Width / heads, dropout: c.AttentionDropout, stream: maker.Stream(),
		})
	}
	stack := func(layers, heads, hidden int, layerDrop float64) *Stack {
		s := &Stack{layerDrop: layerDrop, stream: maker.Stream()}
		for range layers {
			s.Layers = append(s.Layers, &Layer{
				SelfAttn:          attention(heads),
				SelfAttnLayerNorm: maker.LayerNorm(c.Width, 1e-5),
				FC1:               maker.Linear(c.Width, hidden),
				FC2:               maker.Linear(hidden, c.Width),
				FinalLayerNorm:    maker.LayerNorm(c.Width, 1e-5),
				Activation:        blocks.Activation(op, cmp.Or(c.Activation, "gelu")),
				Drop:              maker.Dropout(c.Dropout),
				ActivationDrop:    maker.Dropout(c.ActivationDropout),
				normFirst:         style.NormFirst,
			})
		}
		return module.Register(s)
	}
	encoder = stack(c.EncoderLayers, c.EncoderHeads, c.EncoderHidden, c.EncoderLayerDrop)
	decoder = stack(c.DecoderLayers, c.DecoderHeads, c.DecoderHidden, c.DecoderLayerDrop)
	for _, l := range decoder.Layers {
		l.EncoderAttn, l.EncoderAttnLayerNorm = attention(c.DecoderHeads), maker.LayerNorm(c.Width, 1e-5)
	}
	return module.Register(encoder), module.Register(decoder)
}

// Encode runs an encoder, and keeps the shape of x [batch, length, width]. The mask may be nil.
func (s *Stack) Encode(x, mask *tensor.Tensor) *tensor.Tensor {
	self := blocks.Attention{AttentionOptions: tensor.AttentionOptions{Mask: blocks.KeyMask(mask)}}
	for _, l := range s.Layers {
		if !s.skips(x) {
			x = l.mlp(l.attendToSelf(l.Received(x), self))
		}
	}
	return x
}

// Remember projects an encoder's states for the layers of a decoder.
func (s *Stack) Remember(states, mask *tensor.Tensor) *Memory {
	memory := NewMemory(mask)
	for _, l := range s.Layers {
		a := l.EncoderAttn
		memory.Add(a.KProj.Forward(states), a.VProj.Forward(states), a.headWidth)
	}
	return memory
}

// Decode runs a decoder, and keeps the shape of x [batch, length, width]. The cache may be nil.
func (s *Stack) Decode(x *tensor.Tensor, memory *Memory, cache *nnlayers.KVCache) *tensor.Tensor {
	for i, l := range s.Layers {
		if cache == nil && s.skips(x) {
			continue
		}
		self := blocks.Attention{Cache: cache.Layer(i)}
		self.Causal = tensor.CausalBottomRight
		x = l.mlp(l.attendToSource(l.attendToSelf(l.Received(x), self), memory, i))
	}
	return x
}

func (s *Stack) skips(x *tensor.Tensor) bool {
	return s.layerDrop > 0 && s.TrainingFor(x) &&
		tensor.Factory{Generator: s.stream}.Rand(1).Item() < s.layerDrop
}

func (l *Layer) attendToSelf(x *tensor.Tensor, self blocks.Attention) *tensor.Tensor {
	return l.add(x, l.SelfAttnLayerNorm, func(x *tensor.Tensor) *tensor.Tensor {
		a := l.SelfAttn
		x = a.Received(x)
		self.HeadWidth, self.AttentionOptions = a.headWidth, a.withDropout(x, self.AttentionOptions)
		mixed := self.Apply(a.QProj.Forward(x), a.KProj.Forward(x), a.VProj.Forward(x))
		return a.Observed(a.OutProj.Forward(mixed))
	})
}

func (l *Layer) attendToSource(x *tensor.Tensor, memory *Memory, layer int) *tensor.Tensor {
	return l.add(x, l.EncoderAttnLayerNorm, func(x *tensor.Tensor) *tensor.Tensor {
		a := l.EncoderAttn
		x = a.Received(x)
		mixed := memory.Attend(layer, a.QProj.Forward(x), a.withDropout(x, tensor.AttentionOptions{}))
		return a.Observed(a.OutProj.Forward(mixed))
	})
}

func (l *Layer) mlp(x *tensor.Tensor) *tensor.Tensor {
	return l.Observed(l.add(x, l.FinalLayerNorm, func(x *tensor.Tensor) *tensor.Tensor {
		return l.FC2.Forward(l.ActivationDrop.Forward(l.Activation.Forward(l.FC1.Forward(x))))
	}))
}

// add adds a branch to x, with the norm before or after.
func (l *Layer) add(
	x *tensor.Tensor, norm *nnlayers.LayerNorm, branch func(*tensor.Tensor) *tensor.Tensor,
) *tensor.Tensor {
	if l.normFirst {
		return x.Add(l.Drop.Forward(branch(norm.Forward(x))))
	}
	return norm.Forward(x.Add(l.Drop.Forward(branch(x))))
}

func (a *Attention) withDropout(x *tensor.Tensor, o tensor.AttentionOptions) tensor.AttentionOptions {
	if a.TrainingFor(x) {
		o.Dropout, o.Stream = a.dropout, a.stream
	}
	return o
}
