package t5

import (
	"cmp"
	"math"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
)

// New returns a model with T5's initialization. It takes the storage options of nnlayers, such as
// Uninitialized, and panics with a *tensor.Error if the sizes make no sense.
func New(c Config, options ...nnlayers.Option) *Model {
	b := builder{c, blocks.NewMaker("t5.New", options)}
	c.DecoderLayers = cmp.Or(c.DecoderLayers, c.Layers)
	if min(c.Vocab, c.Width, c.Hidden, c.Heads, c.HeadWidth, c.Layers, c.DecoderLayers) <= 0 ||
		c.Buckets < 4 || c.MaxDistance <= c.Buckets/2 {
		kit.Fail("t5.New", nil, "needs positive sizes, 4 or more buckets, and a MaxDistance above "+
			"half their number, not %+v", c)
	}
	m := &Model{Config: c, Shared: b.scaledFor(1).Embedding(c.Vocab, c.Width)}
	m.Encoder, m.Decoder = b.stack(m.Shared), b.stack(m.Shared)
	for range c.Layers {
		m.Encoder.add(b.branch(&Branch{Self: b.attention()}), b.branch(&Branch{MLP: b.mlp()}))
	}
	for range c.DecoderLayers {
		m.Decoder.add(b.branch(&Branch{Self: b.attention()}),
			b.branch(&Branch{Source: b.attention()}), b.branch(&Branch{MLP: b.mlp()}))
	}
	for _, s := range []*Stack{m.Encoder, m.Decoder} {
		s.Blocks[0].Branches[0].Self.Bias = b.scaledFor(c.Width).Embedding(c.Buckets, c.Heads)
	}
	m.LMHead = &nnlayers.Linear{Weight: m.Shared.Weight}
	if !c.Tied {
		m.LMHead = b.scaledFor(1).Projection(c.Width, c.Vocab, false)
	}
	return module.Register(m)
}

func (s *Stack) add(branches ...*Branch) { s.Blocks = append(s.Blocks, &Block{branches}) }

type builder struct {
	Config
	maker blocks.Maker
}

// scaledFor returns a maker of weights that keep a sum of so many terms level.
func (b builder) scaledFor(terms int) blocks.Maker {
	b.maker.Std = 1 / math.Sqrt(float64(terms))
	return b.maker
}

func (b builder) linear(in, out int) *nnlayers.Linear {
	return b.scaledFor(in).Projection(in, out, false)
}

func (b builder) stack(shared *nnlayers.Embedding) *Stack {
	return module.Register(&Stack{
		Tokens: &nnlayers.Embedding{Weight: shared.Weight},
		Norm:   b.maker.RMSNorm(b.Width, b.Eps),
		Drop:   b.maker.Dropout(b.Dropout),
	})
}

func (b builder) branch(part *Branch) *Branch {
	part.Norm, part.Drop = b.maker.RMSNorm(b.Width, b.Eps), b.maker.Dropout(b.Dropout)
	return part
}

func (b builder) attention() *Attention {
	inner := b.Heads * b.HeadWidth
	return module.Register(&Attention{
		Q:      b.scaledFor(b.Width*b.HeadWidth).Projection(b.Width, inner, false),
		K:      b.linear(b.Width, inner),
		V:      b.linear(b.Width, inner),
		O:      b.linear(inner, b.Width),
		stream: b.maker.Stream(),
	})
}

func (b builder) mlp() *MLP {
	m := &MLP{
		Out:        b.linear(b.Hidden, b.Width),
		Activation: blocks.Activation("t5.New", b.Activation),
		Drop:       b.maker.Dropout(b.Dropout),
	}
	if b.Gated {
		m.Gate, m.Up = b.linear(b.Width, b.Hidden), b.linear(b.Width, b.Hidden)
	} else {
		m.In = b.linear(b.Width, b.Hidden)
	}
	return module.Register(m)
}
