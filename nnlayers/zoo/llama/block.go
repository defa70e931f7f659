package llama

import (
	"cmp"
	"math"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Block is attention and then an MLP, each added to its input and each after a norm.
type Block struct {
	module.Base
	Norm1    *nnlayers.RMSNorm `nn:",name=input_layernorm"`
	SelfAttn *Attention
	// Norm2 comes before the MLP. In Gemma it ends the attention instead, and the MLP has two norms.
	Norm2     *nnlayers.RMSNorm `nn:",name=post_attention_layernorm"`
	BeforeMLP *nnlayers.RMSNorm `nn:",optional,name=pre_feedforward_layernorm"`
	MLP       *MLP
	AfterMLP  *nnlayers.RMSNorm `nn:",optional,name=post_feedforward_layernorm"`
	Drop      *nnlayers.Dropout `nn:",optional"`
}

// Attention is causal self-attention with grouped queries.
type Attention struct {
	module.Base
	QProj, KProj, VProj *nnlayers.Linear `nn:",optional"`
	QKVProj             *nnlayers.Linear `nn:",optional"` // Phi-3's, in place of those three
	OProj               *nnlayers.Linear
	QNorm, KNorm        *nnlayers.RMSNorm `nn:",optional"`

	queryWidth, headWidth, window int
	scale, dropout                float64
	stream                        *tensor.Generator
}

// MLP widens each position twice, gates one result by the other and narrows it again.
type MLP struct {
	module.Base
	GateProj, UpProj *nnlayers.Linear `nn:",optional"`
	GateUpProj       *nnlayers.Linear `nn:",optional"` // Phi-3's, in place of those two
	DownProj         *nnlayers.Linear
	activation       *nnlayers.Func `nn:"ignore"` // has no state, and no key in transformers
}

func newBlock(c Config, maker blocks.Maker, layer int) *Block {
	b := &Block{
		Norm1:    newNorm(c, maker, c.Width),
		SelfAttn: newAttention(c, maker, layer),
		Norm2:    newNorm(c, maker, c.Width),
		MLP:      newMLP(c, maker),
	}
	if c.family().gemma {
		b.BeforeMLP, b.AfterMLP = newNorm(c, maker, c.Width), newNorm(c, maker, c.Width)
	}
	if c.Dropout != 0 {
		b.Drop = maker.Dropout(c.Dropout)
	}
	return module.Register(b)
}

func newNorm(c Config, maker blocks.Maker, width int) *nnlayers.RMSNorm {
	if c.family().gemma {
		return nnlayers.NewRMSNorm(width, maker.With(nnlayers.Eps(c.eps()), nnlayers.OnePlusWeight())...)
	}
	return maker.RMSNorm(width, c.eps())
}

func newAttention(c Config, maker blocks.Maker, layer int) *Attention {
	f, queries, keys := c.family(), c.Heads*c.headWidth(), c.kvHeads()*c.headWidth()
	a := &Attention{
		queryWidth: queries, headWidth: c.headWidth(), window: c.window(layer),
		scale: 1 / math.Sqrt(cmp.Or(c.ScoreWidth, float64(c.headWidth()))), dropout: c.AttentionDropout,
	}
	if biased := c.AttentionBias || f.queryBias; f.phi {
		a.QKVProj = maker.Projection(c.Width, queries+2*keys, biased)
	} else {
		a.QProj = maker.Projection(c.Width, queries, biased)
		a.KProj = maker.Projection(c.Width, keys, biased)
		a.VProj = maker.Projection(c.Width, keys, biased)
	}
	a.OProj = maker.Projection(queries, c.Width, c.AttentionBias)
	if f.headNorms {
		a.QNorm, a.KNorm = newNorm(c, maker, a.headWidth), newNorm(c, maker, a.headWidth)
	}
	if a.dropout > 0 {
		a.stream = maker.Stream()
	}
	return module.Register(a)
}

func newMLP(c Config, maker blocks.Maker) *MLP {
	m := &MLP{activation: blocks.Activation("llama.New", c.activation())}
	if c.family().phi {
		m.GateUpProj = maker.Projection(c.Width, 2*c.Hidden, c.MLPBias)
	} else {
		m.GateProj = maker.Projection(c.Width, c.Hidden, c.MLPBias)
		m.UpProj = maker.Projection(c.Width, c.Hidden, c.MLPBias)
	}
	m.DownProj = maker.Projection(c.Hidden, c.Width, c.MLPBias)
	return module.Register(m)
}

// Forward keeps the shape of x [batch, length, width]. The cache may be nil.
func (b *Block) Forward(
	x *tensor.Tensor, rotation nnlayers.Rotation, cache *nnlayers.KVCache,
) *tensor.Tensor {
	return b.Observed(b.feedForward(b.attend(b.Received(x), rotation, cache)))
}

func (b *Block) attend(
	x *tensor.Tensor, rotation nnlayers.Rotation, cache *nnlayers.KVCache,
) *tensor.Tensor {
	attended := b.SelfAttn.Forward(b.Norm1.Forward(x), rotation, cache)
	if b.BeforeMLP != nil {
		return x.Add(b.Norm2.Forward(attended))
	}
	return x.Add(b.dropped(attended))
}

func (b *Block) feedForward(x *tensor.Tensor) *tensor.Tensor {
	if b.BeforeMLP != nil {
		return x.Add(b.AfterMLP.Forward(b.MLP.Forward(b.BeforeMLP.Forward(x))))
	}
	return x.Add(b.dropped(b.MLP.Forward(b.Norm2.Forward(x))))
}

func (b *Block) dropped(x *tensor.Tensor) *tensor.Tensor {
	if b.Drop == nil {
		return x
	}
	return b.Drop.Forward(x)
}

// Forward keeps the shape of x [batch, length, width]. The cache may be nil.
func (a *Attention) Forward(
	x *tensor.Tensor, rotation nnlayers.Rotation, cache *nnlayers.KVCache,
) *tensor.Tensor {
	x = a.Received(x)
	attention := blocks.Attention{
		HeadWidth: a.headWidth, Rotation: &rotation, Cache: cache, Window: a.window,
	}
	attention.Causal, attention.GroupedQueries, attention.Scale = tensor.CausalBottomRight, true, a.scale
	if a.TrainingFor(x) {
		attention.Dropout, attention.Stream = a.dropout, a.stream
	}
	q, k, v := a.project(x)
	if a.QNorm != nil {
		q = a.QNorm.Forward(q.Unflatten(-1, -1, a.headWidth)).Flatten(-2, -1)
		k = a.KNorm.Forward(k.Unflatten(-1, -1, a.headWidth)).Flatten(-2, -1)
	}
	return a.Observed(a.OProj.Forward(attention.Apply(q, k, v)))
}

func (a *Attention) project(x *tensor.Tensor) (q, k, v *tensor.Tensor) {
	if a.QKVProj == nil {
		return a.QProj.Forward(x), a.KProj.Forward(x), a.VProj.Forward(x)
	}
	all := a.QKVProj.Forward(x)
	others := all.Slice(-1, a.queryWidth, tensor.End).Chunk(-1, 2)
	return all.Slice(-1, 0, a.queryWidth), others[0], others[1]
}

// Forward keeps the shape of x [..., width].
func (m *MLP) Forward(x *tensor.Tensor) *tensor.Tensor {
	if x = m.Received(x); m.GateUpProj != nil {
		halves := m.GateUpProj.Forward(x).Chunk(-1, 2)
		return m.Observed(m.DownProj.Forward(m.activation.Forward(halves[0]).Mul(halves[1])))
	}
	gate := m.GateProj.ForwardThen(x, nnlayers.Then{Activation: m.activation})
	return m.Observed(m.DownProj.Forward(gate.Mul(m.UpProj.Forward(x))))
}
