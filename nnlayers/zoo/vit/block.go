package vit

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Block adds attention to its input, and then an MLP. Each starts from a norm.
type Block struct {
	module.Base
	Norm1          *nnlayers.LayerNorm `nn:",name=layernorm_before"`
	Attention      *Attention
	Norm2          *nnlayers.LayerNorm `nn:",name=layernorm_after"`
	MLP            *MLP
	Scale1, Scale2 *grad.Parameter `nn:"param,optional"` // in DINOv2
	Drop           *nnlayers.Dropout
	DropPath       *nnlayers.ChannelDropout
	dropsMLP       bool // DINOv2 has no dropout after the MLP
}

// Attention lets each token see all the others.
type Attention struct {
	module.Base
	QProj, KProj, VProj, OProj *nnlayers.Linear

	headWidth int
	dropout   float64
	stream    *tensor.Generator
}

// MLP works on each token alone.
type MLP struct {
	module.Base
	FC1        *nnlayers.Linear
	Activation nnlayers.Layer
	FC2        *nnlayers.Linear
}

func newBlock(c Config, maker blocks.Maker) *Block {
	inner := c.Heads * c.headWidth()
	b := &Block{
		Norm1: maker.LayerNorm(c.Width, c.Eps),
		Attention: &Attention{
			QProj:     maker.Projection(c.Width, inner, c.QKVBias),
			KProj:     maker.Projection(c.Width, inner, c.QKVBias),
			VProj:     maker.Projection(c.Width, inner, c.QKVBias),
			OProj:     maker.Linear(inner, c.Width),
			headWidth: c.headWidth(),
			dropout:   c.AttentionDropout,
			stream:    maker.Stream(),
		},
		Norm2:    maker.LayerNorm(c.Width, c.Eps),
		MLP:      newMLP(c, maker),
		Drop:     maker.Dropout(c.Dropout),
		DropPath: nnlayers.NewChannelDropout(c.DropPath, maker.With()...),
		dropsMLP: !c.DINOv2,
	}
	if c.DINOv2 {
		start := nnlayers.Constant(c.LayerScale)
		b.Scale1 = nnlayers.NewParameter(start, []int{c.Width}, maker.With()...)
		b.Scale2 = nnlayers.NewParameter(start, []int{c.Width}, maker.With()...)
	}
	return module.Register(b)
}

func newMLP(c Config, maker blocks.Maker) *MLP {
	first, activation := c.hidden(), nnlayers.NewFunc("swiglu", swiGLU)
	if c.SwiGLU {
		first *= 2
	} else {
		activation = blocks.Activation(constructor, c.Activation)
	}
	return module.Register(&MLP{
		FC1: maker.Linear(c.Width, first), Activation: activation, FC2: maker.Linear(c.hidden(), c.Width),
	})
}

// swiGLU gates the second half of the features with the first.
func swiGLU(x *tensor.Tensor) *tensor.Tensor {
	halves := x.Chunk(-1, 2)
	return halves[0].SiLU().Mul(halves[1])
}

// Forward keeps the shape of x [batch, tokens, width].
func (b *Block) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = b.Received(x)
	x = b.add(x, b.Drop.Forward(b.Attention.Forward(b.Norm1.Forward(x))), b.Scale1)
	branch := b.MLP.Forward(b.Norm2.Forward(x))
	if b.dropsMLP {
		branch = b.Drop.Forward(branch)
	}
	return b.Observed(b.add(x, branch, b.Scale2))
}

func (b *Block) add(x, branch *tensor.Tensor, scale *grad.Parameter) *tensor.Tensor {
	if scale != nil {
		branch = branch.Mul(scale.Value())
	}
	asOneChannel := branch.Unsqueeze(1) // so that an image's whole branch is dropped
	return x.Add(b.DropPath.Forward(asOneChannel).Squeeze(1))
}

// Forward keeps the shape of x [batch, tokens, width].
func (a *Attention) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = a.Received(x)
	attention := blocks.Attention{HeadWidth: a.headWidth}
	if a.TrainingFor(x) {
		attention.Dropout, attention.Stream = a.dropout, a.stream
	}
	mixed := attention.Apply(a.QProj.Forward(x), a.KProj.Forward(x), a.VProj.Forward(x))
	return a.Observed(a.OProj.Forward(mixed))
}

// Forward keeps the shape of x [..., width].
func (m *MLP) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = m.Received(x)
	return m.Observed(m.FC2.Forward(m.Activation.Forward(m.FC1.Forward(x))))
}
