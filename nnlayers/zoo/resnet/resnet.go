package resnet

import (
	"cmp"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// Config gives a network's sizes.
type Config struct {
	Blocks     [4]int // in each stage
	Bottleneck bool   // blocks of three convolutions, whose output is four times as wide
	Channels   int    // of the input
	Width      int    // of the first stage; each further one is twice as wide
	Stem       int    // the width of the first convolution; zero stands for Width
	Classes    int
}

// Depth18 returns the sizes of ResNet-18.
func Depth18(classes int) Config {
	return Config{Blocks: [4]int{2, 2, 2, 2}, Channels: 3, Width: 64, Classes: classes}
}

// Depth34 returns the sizes of ResNet-34.
func Depth34(classes int) Config {
	return Config{Blocks: [4]int{3, 4, 6, 3}, Channels: 3, Width: 64, Classes: classes}
}

// Depth50 returns the sizes of ResNet-50.
func Depth50(classes int) Config {
	return Config{
		Blocks: [4]int{3, 4, 6, 3}, Bottleneck: true, Channels: 3, Width: 64, Classes: classes,
	}
}

// Model is timm's ResNet. In eval mode any number of goroutines may run it at once.
type Model struct {
	module.Base
	Conv1                          *nnlayers.Conv2d
	BN1                            *nnlayers.BatchNorm
	MaxPool                        nnlayers.Layer `nn:",name=maxpool"`
	Layer1, Layer2, Layer3, Layer4 *nnlayers.Sequential
	FC                             *nnlayers.Linear
	// Preprocessing is set by pretrained.Load and written by pretrained.Save.
	// Forward does not apply it.
	Preprocessing Preprocessing
	// Labels name the logits, if the model came with names.
	Labels []string
}

// Preprocessing says how images were prepared for a model's weights. Its JSON names are timm's.
type Preprocessing struct {
	// Mean and Std normalize each channel, once it is scaled to 0–1.
	Mean []float64 `json:"mean,omitempty"`
	Std  []float64 `json:"std,omitempty"`
	// Size is [channels, height, width], and Crop the share of the resized image that is kept.
	Size []int   `json:"input_size,omitempty"`
	Crop float64 `json:"crop_pct,omitempty"`
	// TestSize and TestCrop, if set, take their place in evaluation.
	TestSize      []int   `json:"test_input_size,omitempty"`
	TestCrop      float64 `json:"test_crop_pct,omitempty"`
	CropMode      string  `json:"crop_mode,omitempty"`
	Interpolation string  `json:"interpolation,omitempty"`
}

// Block adds two or three convolutions to its input.
type Block struct {
	module.Base
	Conv1      *nnlayers.Conv2d
	BN1        *nnlayers.BatchNorm
	Conv2      *nnlayers.Conv2d
	BN2        *nnlayers.BatchNorm
	Conv3      *nnlayers.Conv2d     `nn:",optional"` // in a bottleneck
	BN3        *nnlayers.BatchNorm  `nn:",optional"`
	Downsample *nnlayers.Sequential `nn:",optional"` // where the block changes the input's shape
	Activation nnlayers.Layer       `nn:",optional"` // at the end; nil stands for ReLU
}

// New returns a network with torchvision's initialization. It takes the storage options of
// nnlayers, such as Uninitialized, and panics with a *tensor.Error if a size is not positive.
func New(c Config, options ...nnlayers.Option) *Model {
	maker := blocks.NewMaker("resnet.New", options)
	if min(slices.Min(c.Blocks[:]), c.Channels, c.Width, c.Classes) <= 0 {
		kit.Fail("resnet.New", nil, "needs positive sizes, not %+v", c)
	}
	b := builder{Maker: maker, bottleneck: c.Bottleneck, channels: cmp.Or(c.Stem, c.Width)}
	m := &Model{MaxPool: newMaxPool()}
	m.Conv1, m.BN1 = b.convNorm(c.Channels, b.channels, 7, 2)
	width := c.Width
	if c.Bottleneck {
		width *= 4
	}
	m.Layer1 = b.stage(c.Blocks[0], width, 1)
	m.Layer2 = b.stage(c.Blocks[1], 2*width, 2)
	m.Layer3 = b.stage(c.Blocks[2], 4*width, 2)
	m.Layer4 = b.stage(c.Blocks[3], 8*width, 2)
	m.FC = nnlayers.NewLinear(b.channels, c.Classes, options...)
	return module.Register(m)
}

// Forward maps images [batch, channels, height, width] to logits [batch, classes].
func (m *Model) Forward(images *tensor.Tensor) *tensor.Tensor {
	return m.Observed(m.FC.Forward(m.Embed(m.Received(images))))
}

// Features returns the output of the last stage, whose height and width are 1/32 of the images'.
func (m *Model) Features(images *tensor.Tensor) *tensor.Tensor {
	x := m.MaxPool.Forward(m.Conv1.ForwardThen(images, normAndReLU(m.BN1)))
	return through(x, m.Layer1, m.Layer2, m.Layer3, m.Layer4)
}

// through passes x through stages, with the memory of one block at a time.
func through(x *tensor.Tensor, stages ...*nnlayers.Sequential) *tensor.Tensor {
	var layers []nnlayers.Layer
	for _, stage := range stages {
		if stage.Hooked() {
			layers = append(layers, stage)
		} else {
			layers = append(layers, stage.Layers...)
		}
	}
	return module.Layerwise(x, len(layers), func(i int, x *tensor.Tensor) *tensor.Tensor {
		return layers[i].Forward(x)
	})
}

// Forward overwrites the output of each batch norm, to save memory.
func (b *Block) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = b.Received(x)
	y := b.Conv1.ForwardThen(x, normAndReLU(b.BN1))
	last, end := b.Conv2, normAndReLU(b.BN2)
	if b.Conv3 != nil {
		y = b.Conv2.ForwardThen(y, end)
		last, end = b.Conv3, normAndReLU(b.BN3)
	}
	if end.Residual = x; b.Downsample != nil {
		end.Residual = b.Downsample.Forward(x)
	}
	if b.Activation != nil {
		end.Activation = b.Activation
	}
	return b.Observed(last.ForwardThen(y, end))
}

var relu = nnlayers.NewReLUInPlace()

func normAndReLU(norm *nnlayers.BatchNorm) nnlayers.Then {
	return nnlayers.Then{Norm: norm, Activation: relu}
}

func newMaxPool() nnlayers.Layer {
	return nnlayers.NewMaxPool2d(3, nnlayers.Stride(2), nnlayers.Padding(1))
}

type builder struct {
	blocks.Maker
	bottleneck  bool
	strideFirst bool // in a bottleneck
	activation  nnlayers.Layer
	channels    int // of the last block so far
}

// stage returns blocks whose output has that width.
func (b *builder) stage(count, width, stride int) *nnlayers.Sequential {
	layers := []nnlayers.Layer{b.block(width, stride)}
	for range count - 1 {
		layers = append(layers, b.block(width, 1))
	}
	return nnlayers.NewSequential(layers...)
}

func (b *builder) block(out, stride int) *Block {
	block, in := &Block{Activation: b.activation}, b.channels
	if b.bottleneck {
		width, first, second := out/4, 1, stride
		if b.strideFirst {
			first, second = stride, 1
		}
		block.Conv1, block.BN1 = b.convNorm(in, width, 1, first)
		block.Conv2, block.BN2 = b.convNorm(width, width, 3, second)
		block.Conv3, block.BN3 = b.convNorm(width, out, 1, 1)
	} else {
		block.Conv1, block.BN1 = b.convNorm(in, out, 3, stride)
		block.Conv2, block.BN2 = b.convNorm(out, out, 3, 1)
	}
	if stride > 1 || in != out {
		block.Downsample = nnlayers.NewSequential(b.convNorm(in, out, 1, stride))
	}
	b.channels = out
	return module.Register(block)
}

func (b *builder) convNorm(in, out, size, stride int) (*nnlayers.Conv2d, *nnlayers.BatchNorm) {
	options := []nnlayers.Option{
		nnlayers.Stride(stride), nnlayers.Padding(size / 2), nnlayers.NoBias(),
		nnlayers.WeightInit(nnlayers.KaimingNormal(nnlayers.ReLUGain, nnlayers.FanOut)),
	}
	conv := nnlayers.NewConv2d(in, out, size, b.With(options...)...)
	return conv, nnlayers.NewBatchNorm2d(out, b.With()...)
}
