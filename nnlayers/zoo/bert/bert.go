package bert

import (
	"cmp"
	"slices"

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
	// Types counts the token types. Zero stands for 2.
	Types int `json:"type_vocab_size,omitempty"`
	// Eps is that of the layer norms. Zero stands for 1e-12.
	Eps float64 `json:"layer_norm_eps,omitempty"`
	// Dropout applies to the embeddings and each branch, AttentionDropout to the attention weights.
	Dropout          float64 `json:"hidden_dropout_prob"`
	AttentionDropout float64 `json:"attention_probs_dropout_prob"`
}

// Model is the encoder and its pooler. Any number of goroutines may run it at once.
type Model struct {
	module.Base
	arch.Extras
	Config     Config
	Embeddings *Embeddings
	Encoder    struct {
		Blocks []*Block `nn:",name=layer"`
	}
	Pooler *Dense `nn:",optional"` // some checkpoints have none
}

// Embeddings adds up what is known of each token: which it is, where it stands and its type.
type Embeddings struct {
	module.Base
	Words     *nnlayers.Embedding `nn:",name=word_embeddings"`
	Positions *nnlayers.Embedding `nn:",name=position_embeddings"`
	Types     *nnlayers.Embedding `nn:",name=token_type_embeddings"`
	Norm      *nnlayers.LayerNorm `nn:",name=LayerNorm"`
	Drop      *nnlayers.Dropout
}

// Block is attention and then an MLP, each added to its input and each before a norm.
type Block struct {
	module.Base
	Attention struct {
		Self   *Attention
		Output *Residual
	}
	Intermediate *Dense
	Output       *Residual
}

// Attention is self-attention in both directions.
type Attention struct {
	module.Base
	Query, Key, Value *nnlayers.Linear
	headWidth         int
	dropout           float64
	stream            *tensor.Generator
}

// Dense is a linear layer and an activation.
type Dense struct {
	module.Base
	Dense      *nnlayers.Linear
	Activation nnlayers.Layer
}

// Residual ends a branch: it projects it, adds it to the branch's input and normalizes the sum.
type Residual struct {
	module.Base
	Dense *nnlayers.Linear
	Drop  *nnlayers.Dropout
	Norm  *nnlayers.LayerNorm `nn:",name=LayerNorm"`
}

// New returns a model with BERT's initialization. It takes the storage options of nnlayers, such
// as Uninitialized, and panics with a *tensor.Error if the sizes make no sense.
func New(c Config, options ...nnlayers.Option) *Model {
	maker := blocks.NewMaker("bert.New", options)
	if min(c.Vocab, c.Context, c.Width, c.Hidden, c.Layers, c.Heads) <= 0 || c.Width%c.Heads != 0 {
		blocks.Fail("bert.New", "needs positive sizes and a width that the heads divide, not %+v", c)
	}
	m := &Model{
		Config:     c,
		Embeddings: newEmbeddings(c, maker),
		Pooler:     &Dense{Dense: maker.Linear(c.Width, c.Width), Activation: nnlayers.NewTanh()},
	}
	for range c.Layers {
		m.Encoder.Blocks = append(m.Encoder.Blocks, newBlock(c, maker))
	}
	return module.Register(m)
}

func newEmbeddings(c Config, maker blocks.Maker) *Embeddings {
	return module.Register(&Embeddings{
		Words:     maker.Embedding(c.Vocab, c.Width),
		Positions: maker.Embedding(c.Context, c.Width),
		Types:     maker.Embedding(cmp.Or(c.Types, 2), c.Width),
		Norm:      newNorm(c, maker),
		Drop:      maker.Dropout(c.Dropout),
	})
}

func newBlock(c Config, maker blocks.Maker) *Block {
	b := &Block{
		Intermediate: &Dense{Dense: maker.Linear(c.Width, c.Hidden), Activation: nnlayers.NewGELU()},
		Output:       newResidual(c, maker, c.Hidden),
	}
	b.Attention.Self = &Attention{
		Query:     maker.Linear(c.Width, c.Width),
		Key:       maker.Linear(c.Width, c.Width),
		Value:     maker.Linear(c.Width, c.Width),
		headWidth: c.Width / c.Heads,
		dropout:   c.AttentionDropout,
		stream:    maker.Stream(),
	}
	b.Attention.Output = newResidual(c, maker, c.Width)
	return module.Register(b)
}

func newResidual(c Config, maker blocks.Maker, in int) *Residual {
	return module.Register(&Residual{
		Dense: maker.Linear(in, c.Width), Drop: maker.Dropout(c.Dropout), Norm: newNorm(c, maker),
	})
}

func newNorm(c Config, maker blocks.Maker) *nnlayers.LayerNorm {
	return maker.LayerNorm(c.Width, cmp.Or(c.Eps, 1e-12))
}

// Forward maps ids [batch, length] to states [batch, length, width]. The mask is zero or false at
// padding, and nil if there is none. The types tell the texts of a pair apart, and nil stands for
// zeros. Both have the shape of ids.
func (m *Model) Forward(ids, mask, types *tensor.Tensor) *tensor.Tensor {
	if ids.Rank() != 2 || ids.Size(1) == 0 || ids.Size(1) > m.Config.Context {
		blocks.Fail("bert.Model", "needs ids [batch, length] with 1 to %d tokens, not %v",
			m.Config.Context, ids.Shape())
	}
	for _, t := range []*tensor.Tensor{mask, types} {
		if t != nil && !slices.Equal(t.Shape(), ids.Shape()) {
			blocks.Fail("bert.Model", "the mask and the types need the shape of the ids, %v, not %v",
				ids.Shape(), t.Shape())
		}
	}
	if mask != nil {
		mask = mask.To(tensor.Bool).Reshape(ids.Size(0), 1, 1, ids.Size(1))
	}
	x := m.Embeddings.Forward(ids, types)
	for _, block := range m.Encoder.Blocks {
		x = block.Forward(x, mask)
	}
	return m.Observed(x)
}

// Pool maps states to BERT's pooled output [batch, width], which a classifier starts from.
func (m *Model) Pool(states *tensor.Tensor) *tensor.Tensor {
	if m.Pooler == nil {
		blocks.Fail("bert.Model.Pool",
			"this model has no pooler; use MeanPool, or the state of the first token")
	}
	return m.Pooler.Forward(states.Select(1, 0))
}

// MeanPool averages states [batch, length, width] over the tokens that are not padding, which
// gives [batch, width]. The mask is that of Forward. Normalize(1) turns the result into the
// embeddings of sentence-transformers, whose products are cosines.
func MeanPool(states, mask *tensor.Tensor) *tensor.Tensor {
	if mask == nil {
		return states.Mean(1)
	}
	if states.Rank() != 3 || !slices.Equal(mask.Shape(), states.Shape()[:2]) {
		blocks.Fail("bert.MeanPool", "needs states [batch, length, width] and a mask [batch, length], "+
			"not %v and %v", states.Shape(), mask.Shape())
	}
	weights := mask.To(tensor.Bool).To(states.DType()).Unsqueeze(2)
	return states.Mul(weights).Sum(1).Div(weights.Sum(1).ClampMin(1))
}

// Forward maps ids [batch, length] to [batch, length, width]. The types may be nil.
func (e *Embeddings) Forward(ids, types *tensor.Tensor) *tensor.Tensor {
	if types == nil {
		types = ids.ZerosLike()
	}
	integers := tensor.Factory{DType: tensor.Int64, Device: ids.Device()}
	positions := integers.Arange(0, float64(ids.Size(1)), 1)
	x := e.Words.Forward(ids).Add(e.Types.Forward(types)).Add(e.Positions.Forward(positions))
	return e.Observed(e.Drop.Forward(e.Norm.Forward(x)))
}

// Forward keeps the shape of x [batch, length, width]. The mask is that of [Attention.Forward].
func (b *Block) Forward(x, mask *tensor.Tensor) *tensor.Tensor {
	x = b.Attention.Output.Forward(b.Attention.Self.Forward(x, mask), x)
	return b.Observed(b.Output.Forward(b.Intermediate.Forward(x), x))
}

// Forward keeps the shape of x [batch, length, width]. The mask is nil, or
// [batch, 1, 1, length] and false at padding.
func (a *Attention) Forward(x, mask *tensor.Tensor) *tensor.Tensor {
	attention := blocks.Attention{HeadWidth: a.headWidth}
	attention.Mask = mask
	if a.TrainingFor(x) {
		attention.Dropout, attention.Stream = a.dropout, a.stream
	}
	return a.Observed(attention.Apply(a.Query.Forward(x), a.Key.Forward(x), a.Value.Forward(x)))
}

// Forward maps x [..., in] to [..., out].
func (d *Dense) Forward(x *tensor.Tensor) *tensor.Tensor {
	return d.Observed(d.Activation.Forward(d.Dense.Forward(x)))
}

// Forward joins the branch [..., in] to its input [..., width].
func (r *Residual) Forward(branch, input *tensor.Tensor) *tensor.Tensor {
	return r.Observed(r.Norm.Forward(r.Drop.Forward(r.Dense.Forward(branch)).Add(input)))
}
