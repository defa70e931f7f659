package modernbert

import (
	"cmp"
	"math"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Model is the encoder. Any number of goroutines may run it at once.
type Model struct {
	module.Base
	arch.Extras
	Config     Config
	Embeddings struct {
		Words *nnlayers.Embedding `nn:",name=tok_embeddings"`
		Norm  *nnlayers.LayerNorm
		Drop  *nnlayers.Dropout
	}
	Blocks    []*Block `nn:",name=layers"`
	FinalNorm *nnlayers.LayerNorm
}

// Block is attention and then an MLP, each after a norm and each added to its input.
type Block struct {
	module.Base
	AttnNorm *nnlayers.LayerNorm `nn:",optional"` // the first block follows the embeddings' norm
	Attn     *Attention
	MLPNorm  *nnlayers.LayerNorm
	MLP      *MLP
}

// MLP is a gated feed-forward layer.
type MLP struct {
	module.Base
	In         *nnlayers.Linear `nn:",name=Wi"` // makes the input and its gate
	Activation nnlayers.Layer
	Drop       *nnlayers.Dropout
	Out        *nnlayers.Linear `nn:",name=Wo"`
}

const constructor = "modernbert.New"

// New returns a model with random weights. It takes the storage options of nnlayers, such as
// Uninitialized, and panics with a *tensor.Error if the sizes make no sense.
func New(c Config, options ...nnlayers.Option) *Model {
	maker := blocks.NewMaker(constructor, options)
	c.check()
	m := &Model{Config: c, FinalNorm: maker.Norm(c.Width, c.eps(), c.NormBias)}
	m.Embeddings.Words = maker.PaddedEmbedding(c.Vocab, c.Width, c.Padding)
	m.Embeddings.Norm = maker.Norm(c.Width, c.eps(), c.NormBias)
	m.Embeddings.Drop = maker.Dropout(c.EmbeddingDropout)
	for layer := range c.Layers {
		m.Blocks = append(m.Blocks, newBlock(c, maker, layer))
	}
	return module.Register(m)
}

func newBlock(c Config, maker blocks.Maker, layer int) *Block {
	small := maker // for the ends of branches, so that their sum does not grow with depth
	small.Std /= math.Sqrt(float64(2 * c.Layers))
	b := &Block{
		Attn: &Attention{
			QKV:       maker.Projection(c.Width, 3*c.Width, c.AttentionBias),
			Out:       small.Projection(c.Width, c.Width, c.AttentionBias),
			Drop:      maker.Dropout(c.AttentionDropout),
			headWidth: c.Width / c.Heads,
			dropout:   c.AttentionDropout,
			stream:    maker.Stream(),
			local:     c.isLocal(layer),
		},
		MLPNorm: maker.Norm(c.Width, c.eps(), c.NormBias),
		MLP: &MLP{
			In:         maker.Projection(c.Width, 2*c.Hidden, c.MLPBias),
			Activation: blocks.Activation(constructor, cmp.Or(c.Activation, "gelu")),
			Drop:       maker.Dropout(c.MLPDropout),
			Out:        small.Projection(c.Hidden, c.Width, c.MLPBias),
		},
	}
	if layer > 0 {
		b.AttnNorm = maker.Norm(c.Width, c.eps(), c.NormBias)
	}
	return module.Register(b)
}

// Forward maps ids [batch, length] to states [batch, length, width]. The mask is zero or false at
// padding, and nil if there is none. The model has no token types, and ignores them.
func (m *Model) Forward(ids, mask, types *tensor.Tensor) *tensor.Tensor {
	blocks.CheckTexts("modernbert.Model", ids, mask, types, m.Config.Context)
	x := m.Embeddings.Drop.Forward(m.Embeddings.Norm.Forward(m.Embeddings.Words.Forward(ids)))
	c, length, keys := m.Config, ids.Size(1), blocks.KeyMask(mask)
	width := c.Width / c.Heads
	global := reach{c.GlobalRope.rotation(width, globalBase, x), []span{{0, length, 0, length, keys}}}
	local := reach{c.LocalRope.rotation(width, localBase, x), nearby(ids, keys, c.Window/2)}
	for _, block := range m.Blocks {
		if block.Attn.local {
			x = block.forward(x, local)
		} else {
			x = block.forward(x, global)
		}
	}
	return m.Observed(m.FinalNorm.Forward(x))
}

func (b *Block) forward(x *tensor.Tensor, r reach) *tensor.Tensor {
	x = b.Received(x)
	normed := x
	if b.AttnNorm != nil {
		normed = b.AttnNorm.Forward(x)
	}
	x = x.Add(b.Attn.forward(normed, r))
	return b.Observed(x.Add(b.MLP.Forward(b.MLPNorm.Forward(x))))
}

// Forward keeps the shape of x [..., width].
func (m *MLP) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = m.Received(x)
	halves := m.In.Forward(x).Chunk(-1, 2)
	input, gate := halves[0], halves[1]
	return m.Observed(m.Out.Forward(m.Drop.Forward(m.Activation.Forward(input).Mul(gate))))
}
