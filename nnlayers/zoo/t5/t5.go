// Package t5 is T5, an encoder-decoder for text, in its first form and as T5 v1.1 and FLAN-T5.
//
// Package seq2seq generates with it. Its activations overflow in float16; use float32 or bfloat16.
package t5

import (
	"cmp"
	"math"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/tensor"
)

// Config gives a model's sizes. Its JSON names are those of Hugging Face's config.json.
type Config struct {
	Vocab         int `json:"vocab_size"`
	Width         int `json:"d_model"`
	Hidden        int `json:"d_ff"`
	Heads         int `json:"num_heads"`
	HeadWidth     int `json:"d_kv"`
	Layers        int `json:"num_layers"`
	DecoderLayers int `json:"num_decoder_layers"` // zero stands for Layers
	// Attention has a bias for each of Buckets ranges of distance. The last ends at MaxDistance.
	Buckets     int `json:"relative_attention_num_buckets"`
	MaxDistance int `json:"relative_attention_max_distance"`

	// The first T5 has "relu", and is Tied and Scaled. Later ones have "gelu_new", and are Gated.
	Activation string `json:"dense_act_fn"`
	Gated      bool   `json:"is_gated_act"`
	// Tied makes the head share the tokens' vectors, and Scaled divides its input by √Width.
	Tied   bool `json:"tie_word_embeddings"`
	Scaled bool `json:"scale_decoder_outputs"`

	Eps     float64 `json:"layer_norm_epsilon"`
	Dropout float64 `json:"dropout_rate"`
	Start   int64   `json:"decoder_start_token_id"`
	Padding int64   `json:"pad_token_id"`
}

// Small returns the settings of t5-small.
func Small() Config {
	return Config{
		Vocab: 32128, Width: 512, Hidden: 2048, Heads: 8, HeadWidth: 64, Layers: 6, Buckets: 32,
		MaxDistance: 128, Activation: "relu", Tied: true, Scaled: true, Eps: 1e-6, Dropout: 0.1,
	}
}

// Model is T5 with its language-model head. It is a [seq2seq.TextModel].
type Model struct {
	module.Base
	arch.Extras
	Config           Config
	Shared           *nnlayers.Embedding
	Encoder, Decoder *Stack
	LMHead           *nnlayers.Linear
}

// A Stack is the encoder or the decoder.
type Stack struct {
	module.Base
	Tokens *nnlayers.Embedding `nn:",name=embed_tokens"`
	Blocks []*Block            `nn:",name=block"`
	Norm   *nnlayers.RMSNorm   `nn:",name=final_layer_norm"`
	Drop   *nnlayers.Dropout
}

// A Block is self-attention, in the decoder attention to the source, and an MLP.
type Block struct {
	Branches []*Branch `nn:",name=layer"`
}

// A Branch adds one of its three parts to its input, after a norm.
type Branch struct {
	module.Base
	Norm   *nnlayers.RMSNorm `nn:",name=layer_norm"`
	Self   *Attention        `nn:",optional,name=SelfAttention"`
	Source *Attention        `nn:",optional,name=EncDecAttention"`
	MLP    *MLP              `nn:",optional,name=DenseReluDense"`
	Drop   *nnlayers.Dropout
}

// Attention holds the projections of multi-head attention.
type Attention struct {
	module.Base
	Q, K, V, O *nnlayers.Linear
	// Bias is in a stack's first block alone, and serves them all.
	Bias   *nnlayers.Embedding `nn:",optional,name=relative_attention_bias"`
	stream *tensor.Generator
}

// MLP has In, or else Gate and Up.
type MLP struct {
	module.Base
	In         *nnlayers.Linear `nn:",optional,name=wi"`
	Gate       *nnlayers.Linear `nn:",optional,name=wi_0"`
	Up         *nnlayers.Linear `nn:",optional,name=wi_1"`
	Out        *nnlayers.Linear `nn:",name=wo"`
	Activation *nnlayers.Func
	Drop       *nnlayers.Dropout
}

// Context returns 0, since relative positions set no limit.
func (m *Model) Context() int { return 0 }

// MaxLength returns 0, as Context does.
func (m *Model) MaxLength() int { return 0 }

// Special returns the token that the decoder starts from, and that of padding.
func (m *Model) Special() (start, padding int64) { return m.Config.Start, m.Config.Padding }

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
	blocks.CheckTexts("t5.Model", source, mask, nil, math.MaxInt)
	bias := m.Encoder.bias(m.Config, source, 0, m.Config.twoSidedBucket)
	if mask != nil {
		bias = bias.Expand(mask.Size(0), -1, -1, -1).
			MaskedFill(blocks.KeyMask(mask).LogicalNot(), math.Inf(-1))
	}
	states := m.run(m.Encoder, source, tensor.AttentionOptions{Mask: bias}, nil, nil)
	memory := seq2seq.NewMemory(mask)
	for _, block := range m.Decoder.Blocks {
		a := block.Branches[1].Source
		memory.Add(a.K.Forward(states), a.V.Forward(states), m.Config.HeadWidth)
	}
	return memory
}

// Decode is that of [seq2seq.Model].
func (m *Model) Decode(
	ids *tensor.Tensor, memory *seq2seq.Memory, cache *nnlayers.KVCache,
) *tensor.Tensor {
	blocks.CheckIDs("t5.Model", ids, cache, math.MaxInt)
	bias := m.Decoder.bias(m.Config, ids, cache.Len(), m.Config.backwardBucket)
	self := tensor.AttentionOptions{Mask: bias, Causal: tensor.CausalBottomRight}
	x := m.run(m.Decoder, ids, self, memory, cache)
	if m.Config.Scaled {
		x = x.MulScalar(1 / math.Sqrt(float64(m.Config.Width)))
	}
	return m.Observed(m.LMHead.Forward(x))
}

func (m *Model) run(
	s *Stack, ids *tensor.Tensor, self tensor.AttentionOptions,
	memory *seq2seq.Memory, cache *nnlayers.KVCache,
) *tensor.Tensor {
	x := s.Drop.Forward(s.Tokens.Forward(ids))
	for i, block := range s.Blocks {
		for _, b := range block.Branches {
			x = b.Received(x)
			y := b.Norm.Forward(x)
			switch a := cmp.Or(b.Self, b.Source); {
			case b.Self != nil:
				attention := blocks.Attention{
					AttentionOptions: b.options(y, self), HeadWidth: m.Config.HeadWidth, Cache: cache.Layer(i),
				}
				y = a.O.Forward(attention.Apply(a.Q.Forward(y), a.K.Forward(y), a.V.Forward(y)))
			case b.Source != nil:
				y = a.O.Forward(memory.Attend(i, a.Q.Forward(y), b.options(y, tensor.AttentionOptions{})))
			default:
				y = b.MLP.Forward(y)
			}
			x = b.Observed(x.Add(b.Drop.Forward(y)))
		}
	}
	return s.Observed(s.Drop.Forward(s.Norm.Forward(x)))
}

func (b *Branch) options(x *tensor.Tensor, o tensor.AttentionOptions) tensor.AttentionOptions {
	o.Scale = 1 // T5 starts with small queries instead
	if b.TrainingFor(x) {
		o.Dropout, o.Stream = b.Drop.P, cmp.Or(b.Self, b.Source).stream
	}
	return o
}

// Forward keeps the shape of x [..., width].
func (m *MLP) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = m.Received(x)
	y := m.Activation.Forward(cmp.Or(m.In, m.Gate).Forward(x))
	if m.Up != nil {
		y = y.Mul(m.Up.Forward(x))
	}
	return m.Observed(m.Out.Forward(m.Drop.Forward(y)))
}
