package resnet

import (
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/tensor"
)

// BodyConfig gives the sizes of a [Body]. Its JSON names are those of config.json.
type BodyConfig struct {
	Channels int    `json:"num_channels"`
	Stem     int    `json:"embedding_size"` // the width of the first convolution
	Widths   []int  `json:"hidden_sizes"`   // of each stage's output
	Blocks   []int  `json:"depths"`         // in each stage
	Kind     string `json:"layer_type"`     // "basic" or "bottleneck"
	// Activation ends the stem and each block. Inside a block it is always ReLU.
	Activation string `json:"hidden_act"`
	// StrideFirstStage halves the image in the first stage too, and StrideFirstConv moves a
	// bottleneck's stride to its first convolution.
	StrideFirstStage bool `json:"downsample_in_first_stage"`
	StrideFirstConv  bool `json:"downsample_in_bottleneck"`
}

// Body is transformers' ResNet, which has any number of stages and no classifier of its own.
// In eval mode any number of goroutines may run it at once.
type Body struct {
	module.Base
	arch.Extras
	Config     BodyConfig
	Conv1      *nnlayers.Conv2d
	BN1        *nnlayers.BatchNorm
	Activation nnlayers.Layer
	MaxPool    nnlayers.Layer
	Stages     []*nnlayers.Sequential
}

// NewBody returns a network with transformers' initialization. It takes the storage options of
// nnlayers, and panics with a *tensor.Error if a size is wrong.
func NewBody(c BodyConfig, options ...nnlayers.Option) *Body {
	const op = "resnet.NewBody"
	sizes := slices.Concat(c.Widths, c.Blocks, []int{c.Channels, c.Stem, len(c.Widths)})
	knownKind := c.Kind == "basic" || c.Kind == "bottleneck"
	if slices.Min(sizes) <= 0 || len(c.Widths) != len(c.Blocks) || !knownKind {
		kit.Fail(op, nil, `needs positive sizes, a width and a depth for each stage, `+
			`and the kind "basic" or "bottleneck", not %+v`, c)
	}
	b := builder{
		Maker: blocks.NewMaker(op, options), channels: c.Stem,
		bottleneck: c.Kind == "bottleneck", strideFirst: c.StrideFirstConv,
	}
	if c.Activation != "relu" {
		b.activation = blocks.Activation(op, c.Activation)
	}
	m := &Body{Config: c, Activation: blocks.Activation(op, c.Activation), MaxPool: newMaxPool()}
	m.Conv1, m.BN1 = b.convNorm(c.Channels, c.Stem, 7, 2)
	for i, width := range c.Widths {
		stride := 2
		if i == 0 && !c.StrideFirstStage {
			stride = 1
		}
		m.Stages = append(m.Stages, b.stage(c.Blocks[i], width, stride))
	}
	return module.Register(m)
}

// Forward maps pixels [batch, channels, height, width] to the feature maps of the last stage.
func (m *Body) Forward(pixels *tensor.Tensor) *tensor.Tensor {
	stem := nnlayers.Then{Norm: m.BN1, Activation: m.Activation}
	x := m.MaxPool.Forward(m.Conv1.ForwardThen(m.Received(pixels), stem))
	return m.Observed(through(x, m.Stages...))
}

// Embed maps pixels to the mean of each feature map, [batch, features].
func (m *Body) Embed(pixels *tensor.Tensor) *tensor.Tensor { return m.Forward(pixels).Mean(2, 3) }

// Summarize returns what a classifier starts from, which is the embedding.
func (m *Body) Summarize(pixels *tensor.Tensor) *tensor.Tensor { return m.Embed(pixels) }

// Layout describes the family's classifier.
func (m *Body) Layout() vision.Layout {
	width := m.Config.Widths[len(m.Config.Widths)-1]
	return vision.Layout{Family: "ResNet", Prefix: "resnet", Out: "classifier.1", Width: width}
}

// Preprocessor says how to prepare an image for the model.
func (m *Body) Preprocessor() vision.Preprocessor {
	return vision.Preprocessor{ModelType: "resnet", JSON: m.KeptFiles[vision.PreprocessorFile]}
}
