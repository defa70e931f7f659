package bert

import (
	"cmp"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Model is the encoder and its pooler. Any number of goroutines may run it at once.
type Model struct {
	module.Base
	arch.Extras
	Config     Config
	Embeddings *Embeddings
	Encoder    struct {
		Blocks []*Block `nn:",name=layer"`
		// Distances holds MPNet's attention bias, by how far apart two tokens are.
		Distances *nnlayers.Embedding `nn:",optional,name=relative_attention_bias"`
	}
	Pooler *Dense `nn:",optional"` // some checkpoints have none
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
		kit.Fail("bert.New", nil, "needs positive sizes and a width that the heads divide, not %+v", c)
	}
	if _, ok := members[c.Family]; !ok {
		kit.Fail("bert.New", nil, "there is no family %q", c.Family)
	}
	m := &Model{Config: c, Embeddings: newEmbeddings(c, maker)}
	if c.Family != DistilBERT {
		m.Pooler = newPooler(c, maker)
	}
	if c.Family == MPNet {
		m.Encoder.Distances = maker.Embedding(cmp.Or(c.Buckets, buckets), c.Heads)
	}
	for range c.Layers {
		m.Encoder.Blocks = append(m.Encoder.Blocks, newBlock(c, maker))
	}
	return module.Register(m)
}

func newPooler(c Config, maker blocks.Maker) *Dense {
	return module.Register(&Dense{Dense: maker.Linear(c.Width, c.Width), Activation: nnlayers.NewTanh()})
}

func newBlock(c Config, maker blocks.Maker) *Block {
	activation := blocks.Activation("bert.New", c.activation())
	b := &Block{
		Intermediate: &Dense{Dense: maker.Linear(c.Width, c.Hidden), Activation: activation},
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
	if c.Family == DistilBERT {
		b.Attention.Output.Drop = maker.Dropout(0)
	}
	return module.Register(b)
}

func newResidual(c Config, maker blocks.Maker, in int) *Residual {
	return module.Register(&Residual{
		Dense: maker.Linear(in, c.Width),
		Drop:  maker.Dropout(c.Dropout),
		Norm:  maker.LayerNorm(c.Width, c.eps()),
	})
}

// Forward maps ids [batch, length] to states [batch, length, width]. The mask is zero or false at
// padding, and nil if there is none. The types tell the texts of a pair apart, and nil stands for
// zeros. Both have the shape of ids. DistilBERT and MPNet ignore the types.
//
// Padding on either side leaves the states of the other tokens as they are.
func (m *Model) Forward(ids, mask, types *tensor.Tensor) *tensor.Tensor {
	x, keys := m.embed(m.Received(ids), mask, types)
	return m.Observed(through(m.Encoder.Blocks, x, keys))
}

func through(layers []*Block, x, mask *tensor.Tensor) *tensor.Tensor {
	return module.Layerwise(x, len(layers), func(i int, x *tensor.Tensor) *tensor.Tensor {
		return layers[i].Forward(x, mask)
	})
}

// embed returns the first block's input, and the mask of attention.
func (m *Model) embed(ids, mask, types *tensor.Tensor) (x, keys *tensor.Tensor) {
	blocks.CheckTexts("bert.Model", ids, mask, types, m.MaxLength())
	x, keys = m.Embeddings.forward(ids, mask, types), blocks.KeyMask(mask)
	if m.Encoder.Distances != nil {
		keys = distanceBias(m.Encoder.Distances, ids, keys)
	}
	return x, keys
}

// Pool maps states to BERT's pooled output [batch, width], which a classifier starts from.
func (m *Model) Pool(states *tensor.Tensor) *tensor.Tensor {
	if m.Pooler == nil {
		kit.Fail("bert.Model.Pool", nil,
			"this model has no pooler; use MeanPool, or the state of the first token")
	}
	return m.Pooler.Forward(states.Select(1, 0))
}

// MeanPool averages states [batch, length, width] over the tokens that are not padding, which
// gives [batch, width]. The mask is that of Forward. Normalize(1) turns the result into the
// embeddings of sentence-transformers, whose products are cosines.
func MeanPool(states, mask *tensor.Tensor) *tensor.Tensor {
	if mask != nil && (states.Rank() != 3 || !slices.Equal(mask.Shape(), states.Shape()[:2])) {
		kit.Fail("bert.MeanPool", nil,
			"needs states [batch, length, width] and a mask [batch, length], "+
				"not %v and %v", states.Shape(), mask.Shape())
	}
	return blocks.MeanOfTokens(states, mask)
}

// Forward keeps the shape of x [batch, length, width]. The mask is that of [Attention.Forward].
func (b *Block) Forward(x, mask *tensor.Tensor) *tensor.Tensor {
	x = b.Received(x)
	return b.forwardAt(x, x, mask)
}

// forwardAt computes only the tokens [batch, count, width], which attend to all.
func (b *Block) forwardAt(tokens, all, mask *tensor.Tensor) *tensor.Tensor {
	var attended *tensor.Tensor
	if tokens == all {
		attended = b.Attention.Self.Forward(all, mask)
	} else {
		attended = b.Attention.Self.forwardAt(tokens, all, mask)
	}
	x := b.Attention.Output.Forward(attended, tokens)
	return b.Observed(b.Output.Forward(b.Intermediate.Forward(x), x))
}

// Forward keeps the shape of x [batch, length, width]. The mask is nil, or
// [batch, 1, 1, length] and false at padding, or a bias to add to the scores.
func (a *Attention) Forward(x, mask *tensor.Tensor) *tensor.Tensor {
	x = a.Received(x)
	return a.forwardAt(x, x, mask)
}

func (a *Attention) forwardAt(tokens, x, mask *tensor.Tensor) *tensor.Tensor {
	attention := blocks.Attention{HeadWidth: a.headWidth}
	attention.Mask = mask
	if a.TrainingFor(x) {
		attention.Dropout, attention.Stream = a.dropout, a.stream
	}
	return a.Observed(attention.Apply(a.Query.Forward(tokens), a.Key.Forward(x), a.Value.Forward(x)))
}

// Forward maps x [..., in] to [..., out].
func (d *Dense) Forward(x *tensor.Tensor) *tensor.Tensor {
	return d.Observed(d.Dense.ForwardThen(d.Received(x), nnlayers.Then{Activation: d.Activation}))
}

// Forward joins the branch [..., in] to its input [..., width].
func (r *Residual) Forward(branch, input *tensor.Tensor) *tensor.Tensor {
	if branch = r.Received(branch); r.Drop.TrainingFor(branch) || r.Drop.Hooked() {
		return r.Observed(r.Norm.Forward(r.Drop.Forward(r.Dense.Forward(branch)).Add(input)))
	}
	return r.Observed(r.Norm.Forward(r.Dense.ForwardThen(branch, nnlayers.Then{Residual: input})))
}
