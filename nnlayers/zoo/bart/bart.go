// Package bart is BART, an encoder-decoder for text that summarizes and classifies.
//
// Package seq2seq generates with it, and heads.SequenceClassifier stands on it.
package bart

import (
	"cmp"
	"math"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/tensor"
)

// Config gives a model's sizes. Its JSON names are those of Hugging Face's config.json.
type Config struct {
	seq2seq.Config
	Context int `json:"max_position_embeddings"` // the longest source or target
	// ScaledEmbedding multiplies the tokens' vectors by √Width.
	ScaledEmbedding bool `json:"scale_embedding"`
	// End is the token whose state a classifier reads.
	End               int64   `json:"eos_token_id"`
	ClassifierDropout float64 `json:"classifier_dropout"`
}

// Large returns the settings of bart-large.
func Large() Config {
	return Config{Context: 1024, End: 2, Config: seq2seq.Config{
		Vocab: 50265, Width: 1024, EncoderLayers: 12, DecoderLayers: 12, EncoderHeads: 16,
		DecoderHeads: 16, EncoderHidden: 4096, DecoderHidden: 4096, Activation: "gelu", Tied: true,
		Start: 2, Padding: 1, Dropout: 0.1,
	}}
}

// Model is BART with its language-model head, which is removed under a classifier. It is a
// [seq2seq.TextModel].
type Model struct {
	module.Base
	arch.Extras
	Config           Config
	Shared           *nnlayers.Embedding
	Encoder, Decoder *Half
	LMHead           *nnlayers.Linear `nn:",optional"`
	FinalLogitsBias  *tensor.Tensor   `nn:"buffer,optional"` // [1, vocab]
}

// A Half is the encoder or the decoder.
type Half struct {
	module.Base
	Tokens    *nnlayers.Embedding `nn:",name=embed_tokens"`
	Positions *nnlayers.Embedding `nn:",name=embed_positions"`
	Norm      *nnlayers.LayerNorm `nn:",name=layernorm_embedding"`
	Drop      *nnlayers.Dropout
	Stack     *seq2seq.Stack `nn:",inline"`
	scale     float64
}

// firstPosition is the row of a text's first token. The rows before it are never used.
const firstPosition = 2

// New returns a model with BART's initialization. It takes the storage options of nnlayers, such as
// Uninitialized, and panics with a *tensor.Error if the sizes make no sense.
func New(c Config, options ...nnlayers.Option) *Model {
	maker := blocks.NewMaker("bart.New", options)
	maker.Std = cmp.Or(c.Std, maker.Std)
	encoder, decoder := seq2seq.NewStacks(c.Config, seq2seq.Style{KeyBias: true}, options...)
	m := &Model{Config: c, Shared: maker.PaddedEmbedding(c.Vocab, c.Width, &c.Padding)}
	tokens := func() *nnlayers.Embedding {
		own := maker.PaddedEmbedding(c.Vocab, c.Width, &c.Padding)
		if c.Tied {
			own.Weight = m.Shared.Weight
		}
		return own
	}
	half := func(stack *seq2seq.Stack) *Half {
		h := &Half{
			Tokens:    tokens(),
			Positions: maker.Embedding(firstPosition+c.Context, c.Width),
			Norm:      maker.LayerNorm(c.Width, 1e-5),
			Drop:      maker.Dropout(c.Dropout),
			Stack:     stack,
			scale:     1,
		}
		if c.ScaledEmbedding {
			h.scale = math.Sqrt(float64(c.Width))
		}
		return module.Register(h)
	}
	m.Encoder, m.Decoder = half(encoder), half(decoder)
	m.LMHead = &nnlayers.Linear{Weight: tokens().Weight}
	m.FinalLogitsBias = m.Shared.Weight.Stored().Factory().Zeros(1, c.Vocab)
	return module.Register(m)
}

// Context returns the most tokens that the decoder takes.
func (m *Model) Context() int { return m.Config.Context }

// MaxLength returns the most tokens that a source may have.
func (m *Model) MaxLength() int { return m.Config.Context }

// Special returns the token that the decoder starts from, and that of padding.
func (m *Model) Special() (start, padding int64) { return m.Config.Start, int64(m.Config.Padding) }

// Forward maps a source and the decoder's ids [batch, length] to logits [batch, length, vocab].
func (m *Model) Forward(source, mask, ids *tensor.Tensor) *tensor.Tensor {
	return m.Decode(ids, m.Encode(source, mask), nil)
}

// Loss is [seq2seq.Loss].
func (m *Model) Loss(source, mask, labels *tensor.Tensor) *tensor.Tensor {
	return seq2seq.Loss(m, source, mask, labels)
}

// Encode reads source [batch, length]. The mask is zero at padding, or nil.
func (m *Model) Encode(source, mask *tensor.Tensor) *seq2seq.Memory {
	blocks.CheckTexts("bart.Model", source, mask, nil, m.Config.Context)
	states := m.Encoder.Stack.Encode(m.Encoder.embed(source, 0), mask)
	return m.Decoder.Stack.Remember(m.Encoder.Observed(states), mask)
}

// Decode is that of [seq2seq.Model].
func (m *Model) Decode(
	ids *tensor.Tensor, memory *seq2seq.Memory, cache *nnlayers.KVCache,
) *tensor.Tensor {
	if m.LMHead == nil {
		kit.Fail("bart.Model", nil, "this is the body of a classifier, and has no head for tokens")
	}
	logits := m.LMHead.Forward(m.states(ids, memory, cache))
	if m.FinalLogitsBias != nil {
		logits = logits.Add(m.FinalLogitsBias)
	}
	return m.Observed(logits)
}

func (m *Model) states(
	ids *tensor.Tensor, memory *seq2seq.Memory, cache *nnlayers.KVCache,
) *tensor.Tensor {
	blocks.CheckIDs("bart.Model", ids, cache, m.Config.Context)
	return m.Decoder.Observed(m.Decoder.Stack.Decode(m.Decoder.embed(ids, cache.Len()), memory, cache))
}

func (h *Half) embed(ids *tensor.Tensor, seen int) *tensor.Tensor {
	positions := h.Positions.Forward(blocks.CountFrom(firstPosition+seen, ids))
	return h.Drop.Forward(h.Norm.Forward(h.Tokens.Forward(ids).MulScalar(h.scale).Add(positions)))
}
