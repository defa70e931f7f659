package llama

import (
	"cmp"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Config gives a model's sizes. Its JSON names are those of Hugging Face's config.json.
type Config struct {
	Vocab   int `json:"vocab_size"`
	Context int `json:"max_position_embeddings"` // the longest sequence
	Width   int `json:"hidden_size"`
	Hidden  int `json:"intermediate_size"` // the width inside each MLP
	Layers  int `json:"num_hidden_layers"`
	Heads   int `json:"num_attention_heads"`
	// KVHeads counts the heads of keys and values, each of which serves a group of queries.
	// Zero stands for Heads.
	KVHeads int `json:"num_key_value_heads,omitempty"`
	// HeadWidth is the width of each head. Zero stands for Width/Heads.
	HeadWidth int `json:"head_dim,omitempty"`
	// Eps is that of the norms. Zero stands for 1e-6.
	Eps           float64 `json:"rms_norm_eps,omitempty"`
	Rope          Rope    `json:"rope_parameters"`
	TiedHead      bool    `json:"tie_word_embeddings"`
	AttentionBias bool    `json:"attention_bias"`
	MLPBias       bool    `json:"mlp_bias"`
}

func (c Config) kvHeads() int { return cmp.Or(c.KVHeads, c.Heads) }

func (c Config) headWidth() int { return cmp.Or(c.HeadWidth, c.Width/max(c.Heads, 1)) }

// Model is a decoder with its language-model head. Any number of goroutines may run it at once.
type Model struct {
	module.Base
	arch.Extras
	Config  Config
	Decoder *Decoder `nn:",name=model"`
	LMHead  *nnlayers.Linear
}

// Decoder turns tokens into states.
type Decoder struct {
	module.Base
	Tokens *nnlayers.Embedding `nn:",name=embed_tokens"`
	Rotary *nnlayers.RotaryEmbedding
	Blocks []*Block `nn:",name=layers"`
	Norm   *nnlayers.RMSNorm
}

// Block is attention and then an MLP, each added to its input and each after a norm.
type Block struct {
	module.Base
	Norm1    *nnlayers.RMSNorm `nn:",name=input_layernorm"`
	SelfAttn *Attention
	Norm2    *nnlayers.RMSNorm `nn:",name=post_attention_layernorm"`
	MLP      *MLP
}

// Attention is causal self-attention with grouped queries.
type Attention struct {
	module.Base
	QProj, KProj, VProj, OProj *nnlayers.Linear
	headWidth                  int
}

// MLP widens each position twice, gates one result by the other and narrows it again.
type MLP struct {
	module.Base
	GateProj, UpProj, DownProj *nnlayers.Linear
}

// New returns a model with the initialization of transformers. It takes the storage options of
// nnlayers, such as Uninitialized, and panics with a *tensor.Error if the sizes make no sense.
func New(c Config, options ...nnlayers.Option) *Model {
	maker := blocks.NewMaker("llama.New", options)
	smallest := min(c.Vocab, c.Context, c.Width, c.Hidden, c.Layers, c.Heads, c.kvHeads())
	if smallest <= 0 || c.Heads%c.kvHeads() != 0 {
		blocks.Fail("llama.New",
			"needs positive sizes and heads that the key-value heads divide, not %+v", c)
	}
	d := &Decoder{
		Tokens: maker.Embedding(c.Vocab, c.Width),
		Rotary: c.Rope.embedding(c.headWidth()),
		Norm:   newNorm(c, maker),
	}
	for range c.Layers {
		d.Blocks = append(d.Blocks, &Block{
			Norm1:    newNorm(c, maker),
			SelfAttn: newAttention(c, maker),
			Norm2:    newNorm(c, maker),
			MLP:      newMLP(c, maker),
		})
	}
	head := &nnlayers.Linear{Weight: d.Tokens.Weight}
	if !c.TiedHead {
		head = maker.Projection(c.Width, c.Vocab, false)
	}
	return module.Register(&Model{Config: c, Decoder: d, LMHead: head})
}

func newNorm(c Config, maker blocks.Maker) *nnlayers.RMSNorm {
	return maker.RMSNorm(c.Width, cmp.Or(c.Eps, 1e-6))
}

func newAttention(c Config, maker blocks.Maker) *Attention {
	queries, keys := c.Heads*c.headWidth(), c.kvHeads()*c.headWidth()
	return module.Register(&Attention{
		QProj:     maker.Projection(c.Width, queries, c.AttentionBias),
		KProj:     maker.Projection(c.Width, keys, c.AttentionBias),
		VProj:     maker.Projection(c.Width, keys, c.AttentionBias),
		OProj:     maker.Projection(queries, c.Width, c.AttentionBias),
		headWidth: c.headWidth(),
	})
}

func newMLP(c Config, maker blocks.Maker) *MLP {
	return module.Register(&MLP{
		GateProj: maker.Projection(c.Width, c.Hidden, c.MLPBias),
		UpProj:   maker.Projection(c.Width, c.Hidden, c.MLPBias),
		DownProj: maker.Projection(c.Hidden, c.Width, c.MLPBias),
	})
}

// Context returns the length of the longest sequence.
func (m *Model) Context() int { return m.Config.Context }

// Forward maps ids [batch, length] to the logits of each next token, [batch, length, vocab].
func (m *Model) Forward(ids *tensor.Tensor) *tensor.Tensor {
	return m.Observed(m.LMHead.Forward(m.states(ids, nil)))
}

// Step feeds ids [batch, length] after those that cache has seen, and returns the logits of the
// token that follows, [batch, vocab]. It records no gradient.
func (m *Model) Step(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	return grad.Infer(func(ids *tensor.Tensor) *tensor.Tensor {
		return m.Observed(m.LMHead.Forward(m.states(ids, cache).Select(1, -1)))
	}, ids)
}

func (m *Model) states(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	blocks.CheckIDs("llama.Model", ids, cache, m.Config.Context)
	return m.Decoder.Forward(ids, cache)
}

// Forward maps ids [batch, length] to states [batch, length, width]. The cache may be nil.
func (d *Decoder) Forward(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	x := d.Tokens.Forward(ids)
	rotation := d.Rotary.At(x.Factory(), cache.Len(), ids.Size(1))
	for i, block := range d.Blocks {
		x = block.Forward(x, rotation, cache.Layer(i))
	}
	return d.Observed(d.Norm.Forward(x))
}

// Forward keeps the shape of x [batch, length, width]. The cache may be nil.
func (b *Block) Forward(
	x *tensor.Tensor, rotation nnlayers.Rotation, cache *nnlayers.KVCache,
) *tensor.Tensor {
	x = x.Add(b.SelfAttn.Forward(b.Norm1.Forward(x), rotation, cache))
	return b.Observed(x.Add(b.MLP.Forward(b.Norm2.Forward(x))))
}

// Forward keeps the shape of x [batch, length, width]. The cache may be nil.
func (a *Attention) Forward(
	x *tensor.Tensor, rotation nnlayers.Rotation, cache *nnlayers.KVCache,
) *tensor.Tensor {
	attention := blocks.Attention{HeadWidth: a.headWidth, Rotation: &rotation, Cache: cache}
	attention.Causal, attention.GroupedQueries = tensor.CausalBottomRight, true
	attended := attention.Apply(a.QProj.Forward(x), a.KProj.Forward(x), a.VProj.Forward(x))
	return a.Observed(a.OProj.Forward(attended))
}

// Forward keeps the shape of x [..., width].
func (m *MLP) Forward(x *tensor.Tensor) *tensor.Tensor {
	return m.Observed(m.DownProj.Forward(m.GateProj.Forward(x).SiLU().Mul(m.UpProj.Forward(x))))
}
