// Package vit is the vision transformer, and its relative DINOv2.
//
// A [Model] gives features. For labels, load the folder as a vision.Classifier.
package vit

import (
	"cmp"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Model is a transformer over an image's patches. Any number of goroutines may run it at once.
type Model struct {
	module.Base
	arch.Extras
	Config     Config
	Embeddings *Embeddings
	Blocks     []*Block            `nn:",name=layers"`
	Norm       *nnlayers.LayerNorm `nn:",name=layernorm"`
	Pooler     *Pooler             `nn:",optional"`
}

// Embeddings turn each patch into a vector, and put one for the whole image before them.
type Embeddings struct {
	module.Base
	Class     *grad.Parameter `nn:"param,name=cls_token"`
	Positions *grad.Parameter `nn:"param,name=position_embeddings"`
	// Mask served in pretraining. It is frozen, and only kept for a save.
	Mask    *grad.Parameter `nn:"param,optional,name=mask_token"`
	Patches struct {
		Projection *nnlayers.Conv2d
	} `nn:",name=patch_embeddings"`
	Drop *nnlayers.Dropout
	grid Size
}

// Pooler maps the state of the class token to the pooled output.
type Pooler struct {
	module.Base
	Dense      *nnlayers.Linear
	Activation nnlayers.Layer
}

const constructor = "vit.New"

// New returns a model with transformers' initialization. Start its Config from [Base] or
// [DINOv2Base]. It takes the storage options of nnlayers, such as Uninitialized, and panics with a
// *tensor.Error if a size is wrong.
func New(c Config, options ...nnlayers.Option) *Model {
	maker := blocks.NewMaker(constructor, options)
	smallest := min(c.Patch[0], c.Patch[1], c.Channels, c.Width, c.Layers, c.Heads, c.hidden())
	if smallest <= 0 || min(c.grid()[0], c.grid()[1], c.headWidth()) <= 0 {
		kit.Fail(constructor, nil, "needs positive sizes and an image that holds a patch, not %+v", c)
	}
	m := &Model{Config: c, Embeddings: newEmbeddings(c, maker), Norm: maker.LayerNorm(c.Width, c.Eps)}
	for range c.Layers {
		m.Blocks = append(m.Blocks, newBlock(c, maker))
	}
	if !c.DINOv2 {
		m.Pooler = &Pooler{
			Dense:      maker.Linear(c.Width, cmp.Or(c.PoolerWidth, c.Width)),
			Activation: blocks.Activation(constructor, c.PoolerActivation),
		}
	}
	return module.Register(m)
}

func newEmbeddings(c Config, maker blocks.Maker) *Embeddings {
	normal, zero, grid := nnlayers.Normal(0, maker.Std), nnlayers.Constant(0), c.grid()
	e := &Embeddings{
		Class:     nnlayers.NewParameter(normal, []int{1, 1, c.Width}, maker.With()...),
		Positions: nnlayers.NewParameter(normal, []int{1, 1 + grid[0]*grid[1], c.Width}, maker.With()...),
		Drop:      maker.Dropout(c.Dropout),
		grid:      grid,
	}
	e.Patches.Projection = nnlayers.NewConv2d(c.Channels, c.Width, c.Patch[0], maker.With(
		nnlayers.Kernel(c.Patch[0], c.Patch[1]), nnlayers.Stride(c.Patch[:]...),
		nnlayers.WeightInit(normal), nnlayers.BiasInit(zero),
	)...)
	if c.DINOv2 && c.MaskToken {
		e.Mask = nnlayers.NewParameter(zero, []int{1, c.Width}, maker.With()...)
		e.Mask.SetTrainable(false)
	}
	return module.Register(e)
}

// Forward maps pixels [batch, channels, height, width] to states [batch, 1+patches, width]: first
// the class token's, then the patches' row by row. An image may have any size that holds a patch.
func (m *Model) Forward(pixels *tensor.Tensor) *tensor.Tensor {
	pixels = m.Received(pixels)
	if pixels.Rank() != 4 {
		kit.Fail("vit.Model", nil,
			"needs pixels [batch, channels, height, width], not %v", pixels.Shape())
	}
	x := m.Embeddings.Forward(pixels)
	for _, block := range m.Blocks {
		x = block.Forward(x)
	}
	return m.Observed(m.Norm.Forward(x))
}

// Embed maps pixels to transformers' pooled output [batch, width]. With no pooler, that is the
// state of the class token.
func (m *Model) Embed(pixels *tensor.Tensor) *tensor.Tensor {
	class := m.Forward(pixels).Select(1, 0)
	if m.Pooler == nil {
		return class
	}
	return m.Pooler.Forward(class)
}

// Summarize maps pixels to what a classifier starts from: the state of the class token, and for
// DINOv2 the mean of the patches' states after it.
func (m *Model) Summarize(pixels *tensor.Tensor) *tensor.Tensor {
	states := m.Forward(pixels)
	if !m.Config.DINOv2 {
		return states.Select(1, 0)
	}
	patches := states.Narrow(1, 1, states.Size(1)-1)
	return tensor.Cat(1, states.Select(1, 0), patches.Mean(1))
}

// Forward maps pixels [batch, channels, height, width] to [batch, 1+patches, width].
func (e *Embeddings) Forward(pixels *tensor.Tensor) *tensor.Tensor {
	pixels = e.Received(pixels)
	patches := e.Patches.Projection.Forward(pixels)
	class := e.Class.Value().Expand(pixels.Size(0), 1, patches.Size(1))
	x := tensor.Cat(1, class, patches.Flatten(2, 3).Transpose(1, 2))
	return e.Observed(e.Drop.Forward(x.Add(e.positions(Size{patches.Size(2), patches.Size(3)}))))
}

// positions returns the embeddings for a grid of patches, resized like an image if need be.
func (e *Embeddings) positions(grid Size) *tensor.Tensor {
	all := e.Positions.Value()
	if grid == e.grid {
		return all
	}
	image := all.Narrow(1, 1, all.Size(1)-1).Transpose(1, 2).Unflatten(2, e.grid[:]...)
	image = image.Interpolate(grid[:], tensor.InterpolateOptions{Mode: tensor.Bicubic})
	return tensor.Cat(1, all.Narrow(1, 0, 1), image.Flatten(2, 3).Transpose(1, 2))
}

// Forward maps the class token's state [batch, width] to the pooled output.
func (p *Pooler) Forward(class *tensor.Tensor) *tensor.Tensor {
	class = p.Received(class)
	return p.Observed(p.Activation.Forward(p.Dense.Forward(class)))
}
