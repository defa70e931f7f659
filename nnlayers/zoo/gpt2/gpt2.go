package gpt2

import (
	"cmp"
	"math"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Config gives a model's sizes. Its JSON names are those of Hugging Face's config.json.
type Config struct {
	Vocab   int `json:"vocab_size"`
	Context int `json:"n_positions"` // the longest sequence
	Width   int `json:"n_embd"`
	Heads   int `json:"n_head"`
	Layers  int `json:"n_layer"`
	// Hidden is the width inside each MLP. Zero stands for 4·Width.
	Hidden int `json:"n_inner,omitempty"`
	// Eps is that of the layer norms. Zero stands for 1e-5.
	Eps float64 `json:"layer_norm_epsilon,omitempty"`
	// Dropout applies to each branch. The embeddings and the attention weights have it too, unless
	// they have their own.
	Dropout          float64  `json:"resid_pdrop"`
	EmbeddingDropout *float64 `json:"embd_pdrop,omitempty"`
	AttentionDropout *float64 `json:"attn_pdrop,omitempty"`
	// Activation is that of the MLPs, by its name in transformers. "" stands for "gelu_new".
	Activation string `json:"activation_function,omitempty"`
	// Unscaled leaves out the 1/√width of the attention scores, and ScaleByLayer divides them by the
	// layer's number, counted from 1.
	Unscaled     bool `json:"-"`
	ScaleByLayer bool `json:"scale_attn_by_inverse_layer_idx"`
	// UntiedHead gives the head weights of its own.
	UntiedHead bool `json:"-"`
}

// Small returns the sizes of the smallest published model, with 124 million parameters and no dropout.
func Small() Config { return Config{Vocab: 50257, Context: 1024, Width: 768, Heads: 12, Layers: 12} }

// Model is GPT-2 with its language-model head. Any number of goroutines may run it at once.
type Model struct {
	module.Base
	arch.Extras
	Config    Config
	Tokens    *nnlayers.Embedding `nn:",name=wte"`
	Positions *nnlayers.Embedding `nn:",name=wpe"`
	Drop      *nnlayers.Dropout
	Blocks    []*Block            `nn:",name=h"`
	Norm      *nnlayers.LayerNorm `nn:",name=ln_f"`
	LMHead    *nnlayers.Linear
}

// Block is attention and then an MLP, each added to its input and each after a norm.
type Block struct {
	module.Base
	Norm1 *nnlayers.LayerNorm `nn:",name=ln_1"`
	Attn  *Attention
	Norm2 *nnlayers.LayerNorm `nn:",name=ln_2"`
	MLP   *MLP
}

// Attention is causal self-attention.
type Attention struct {
	module.Base
	CAttn         *nnlayers.Linear // to queries, keys and values
	CProj         *nnlayers.Linear
	Drop          *nnlayers.Dropout
	weightDropout *float64 // of the attention weights; nil stands for Drop.P
	headWidth     int
	scale         float64
	stream        *tensor.Generator
}

// MLP widens each position, applies the activation and narrows it again.
type MLP struct {
	module.Base
	CFc, CProj *nnlayers.Linear
	Drop       *nnlayers.Dropout
	activate   func(*tensor.Tensor) *tensor.Tensor
}

// New returns a model with GPT-2's initialization. It takes the storage options of nnlayers, such
// as Uninitialized, and panics with a *tensor.Error if the sizes make no sense.
func New(c Config, options ...nnlayers.Option) *Model {
	maker := blocks.NewMaker("gpt2.New", options)
	if min(c.Vocab, c.Context, c.Width, c.Heads, c.Layers) <= 0 || c.Width%c.Heads != 0 {
		kit.Fail("gpt2.New", nil, "needs positive sizes and a width that the heads divide, not %+v", c)
	}
	m := &Model{
		Config:    c,
		Tokens:    maker.Embedding(c.Vocab, c.Width),
		Positions: maker.Embedding(c.Context, c.Width),
		Drop:      maker.Dropout(valueOr(c.EmbeddingDropout, c.Dropout)),
		Norm:      c.norm(maker),
	}
	m.LMHead = &nnlayers.Linear{Weight: m.Tokens.Weight}
	if c.UntiedHead {
		m.LMHead = maker.Projection(c.Width, c.Vocab, false)
	}
	for layer := range c.Layers {
		m.Blocks = append(m.Blocks, newBlock(c, maker, layer))
	}
	return module.Register(m)
}

func newBlock(c Config, maker blocks.Maker, layer int) *Block {
	branchEnd := maker
	branchEnd.Std /= math.Sqrt(2 * float64(c.Layers)) // keeps the sum of all branches level
	hidden := cmp.Or(c.Hidden, 4*c.Width)
	return module.Register(&Block{
		Norm1: c.norm(maker),
		Attn: &Attention{
			CAttn:         maker.Linear(c.Width, 3*c.Width),
			CProj:         branchEnd.Linear(c.Width, c.Width),
			Drop:          maker.Dropout(c.Dropout),
			weightDropout: c.AttentionDropout,
			headWidth:     c.Width / c.Heads,
			scale:         c.scale(layer),
			stream:        maker.Stream(),
		},
		Norm2: c.norm(maker),
		MLP: &MLP{
			CFc:      maker.Linear(c.Width, hidden),
			CProj:    branchEnd.Linear(hidden, c.Width),
			Drop:     maker.Dropout(c.Dropout),
			activate: blocks.Activation("gpt2.New", cmp.Or(c.Activation, "gelu_new")).Forward,
		},
	})
}

// scale returns what a layer's attention scores are multiplied by.
func (c Config) scale(layer int) float64 {
	scale := 1.0
	if !c.Unscaled {
		scale /= math.Sqrt(float64(c.Width / c.Heads))
	}
	if c.ScaleByLayer {
		scale /= float64(layer + 1)
	}
	return scale
}

func (c Config) norm(maker blocks.Maker) *nnlayers.LayerNorm {
	return maker.LayerNorm(c.Width, cmp.Or(c.Eps, 1e-5))
}

// Context returns the length of the longest sequence.
func (m *Model) Context() int { return m.Config.Context }

// Forward maps ids [batch, length] to the logits of each next token, [batch, length, vocab].
// Padding may only follow a row's tokens; for any other, see ForwardPadded.
func (m *Model) Forward(ids *tensor.Tensor) *tensor.Tensor { return m.predict(m.states(ids, nil)) }

// ForwardPadded is Forward for rows that have padding anywhere, at which mask [batch, length] is
// false. The logits there mean nothing.
func (m *Model) ForwardPadded(ids, mask *tensor.Tensor) *tensor.Tensor {
	return m.predict(m.paddedStates(ids, mask))
}

// ForwardAt is ForwardPadded for the positions at which chosen [batch, length] is true. It returns
// [count, vocab], row after row, and spends nothing on other logits. The mask may be nil.
func (m *Model) ForwardAt(ids, mask, chosen *tensor.Tensor) *tensor.Tensor {
	return m.predict(blocks.Chosen("gpt2.Model", m.paddedStates(ids, mask), ids, chosen))
}

// Step feeds ids [batch, length] after those that cache has seen, and returns the logits of the
// token that follows, [batch, vocab]. It records no gradient, and applies no dropout.
func (m *Model) Step(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	return grad.Infer(func(ids *tensor.Tensor) *tensor.Tensor {
		return m.predict(m.states(ids, cache).Select(1, -1))
	}, ids)
}

// CacheUse tells package generation how it may batch calls of Step.
func (m *Model) CacheUse() generation.CacheUse { return generation.CacheUse{Padding: true} }

func (m *Model) paddedStates(ids, mask *tensor.Tensor) *tensor.Tensor {
	return blocks.PaddedStates("gpt2.Model", ids, mask, func(ids *tensor.Tensor) *tensor.Tensor {
		return m.states(ids, nil)
	})
}

func (m *Model) states(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	blocks.CheckIDs("gpt2.Model", ids, cache, m.Config.Context)
	f := ids.Factory()
	f.DType = tensor.Int64
	positions := f.Arange(float64(cache.Len()), float64(cache.Len()+ids.Size(1)), 1)
	if padding := cache.Padding(); padding != nil {
		skipped := tensor.FromSlice(padding, len(padding), 1).ToDevice(f.Device)
		positions = positions.Sub(skipped).ClampMin(0)
	}
	x := m.Drop.Forward(m.Tokens.Forward(ids).Add(m.Positions.Forward(positions)))
	for i, block := range m.Blocks {
		x = block.Forward(x, cache.Layer(i))
	}
	return x
}

func (m *Model) predict(x *tensor.Tensor) *tensor.Tensor {
	return m.Observed(m.LMHead.Forward(m.Norm.Forward(x)))
}

// Forward keeps the shape of x [batch, length, width]. The cache may be nil.
func (b *Block) Forward(x *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	x = b.Received(x)
	x = x.Add(b.Attn.Forward(b.Norm1.Forward(x), cache))
	return b.Observed(x.Add(b.MLP.Forward(b.Norm2.Forward(x))))
}

// Forward keeps the shape of x [batch, length, width]. The cache may be nil.
func (a *Attention) Forward(x *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor {
	x = a.Received(x)
	attention := blocks.Attention{HeadWidth: a.headWidth, Cache: cache}
	attention.Causal, attention.Scale = tensor.CausalBottomRight, a.scale
	if a.TrainingFor(x) {
		attention.Dropout, attention.Stream = valueOr(a.weightDropout, a.Drop.P), a.stream
	}
	parts := a.CAttn.Forward(x).Chunk(-1, 3)
	q, k, v := parts[0], parts[1], parts[2]
	return a.Observed(a.Drop.Forward(a.CProj.Forward(attention.Apply(q, k, v))))
}

// Forward keeps the shape of x [..., width].
func (m *MLP) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = m.Received(x)
	return m.Observed(m.Drop.Forward(m.CProj.Forward(m.activate(m.CFc.Forward(x)))))
}

func valueOr(own *float64, otherwise float64) float64 {
	if own == nil {
		return otherwise
	}
	return *own
}
