package nnlayers

import (
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// Conv1d is a convolution over sequences.
type Conv1d struct {
	module.Base
	Weight  *grad.Parameter // [out, in/groups, size]
	Bias    *grad.Parameter `nn:"param,optional"` // [out]
	options tensor.ConvOptions
}

// NewConv1d returns a convolution from in to out channels. Options: those of [NewConv2d] but
// Kernel.
func NewConv1d(in, out, size int, options ...kit.Option) *Conv1d {
	weight, bias, how := newConv("NewConv1d", in, out, size, 1, options)
	return module.Register(&Conv1d{Weight: weight, Bias: bias, options: how})
}

// Forward maps x [batch, in, length] or [in, length] to out channels.
func (c *Conv1d) Forward(x *tensor.Tensor) *tensor.Tensor {
	return c.Observed(x.Conv1d(c.Weight.ValueFor(x), c.Bias.ValueFor(x), c.options))
}

// Conv2d is a convolution over images.
type Conv2d struct {
	module.Base
	Weight  *grad.Parameter // [out, in/groups, height, width]
	Bias    *grad.Parameter `nn:"param,optional"` // [out]
	options tensor.ConvOptions
}

// NewConv2d returns a convolution from in to out channels with a kernel of size × size. Its weight
// and bias start evenly within ±1/√FanIn. Options: [Kernel], [Stride], [Padding], [SamePadding],
// [Dilation], [Groups], [NoBias], [WeightInit], [BiasInit].
func NewConv2d(in, out, size int, options ...kit.Option) *Conv2d {
	weight, bias, how := newConv("NewConv2d", in, out, size, 2, options)
	return module.Register(&Conv2d{Weight: weight, Bias: bias, options: how})
}

// Forward maps x [batch, in, height, width] or [in, height, width] to out channels.
func (c *Conv2d) Forward(x *tensor.Tensor) *tensor.Tensor {
	return c.Observed(x.Conv2d(c.Weight.ValueFor(x), c.Bias.ValueFor(x), c.options))
}

// ConvTranspose2d spreads each pixel over a window, which enlarges an image by the stride.
type ConvTranspose2d struct {
	module.Base
	Weight  *grad.Parameter // [in, out/groups, height, width]
	Bias    *grad.Parameter `nn:"param,optional"` // [out]
	options tensor.ConvTransposeOptions
}

// NewConvTranspose2d returns a transposed convolution from in to out channels. Options: those of
// [NewConv2d], with [OutputPadding] in place of SamePadding.
func NewConvTranspose2d(in, out, size int, options ...kit.Option) *ConvTranspose2d {
	const constructor = "NewConvTranspose2d"
	var s convSettings
	var atEnd []int
	s.read(constructor, size, 2, options, outputPadding.Into(&atEnd))
	kit.NeedSpatial(constructor, 2, atEnd)
	c := &ConvTranspose2d{options: tensor.ConvTransposeOptions{
		Stride: s.Stride, Padding: s.Padding, Dilation: s.Dilation, Groups: s.groups,
		OutputPadding: atEnd,
	}}
	c.Weight, c.Bias = s.parameters(constructor, in, out, out)
	return module.Register(c)
}

// Forward maps x [batch, in, height, width] or [in, height, width] to out channels.
func (c *ConvTranspose2d) Forward(x *tensor.Tensor) *tensor.Tensor {
	return c.Observed(x.ConvTranspose2d(c.Weight.ValueFor(x), c.Bias.ValueFor(x), c.options))
}

var (
	convGroups    = kit.NewSetting[int]("Groups")
	samePadding   = kit.NewSetting[bool]("SamePadding", kit.Padding)
	outputPadding = kit.NewSetting[[]int]("OutputPadding")
)

// Groups splits the channels of a convolution into n groups that do not mix.
func Groups(n int) kit.Option {
	kit.Need(n > 0, "Groups", "%d is not positive", n)
	return convGroups.Option(n)
}

// SamePadding pads so that a convolution with a stride of 1 keeps the size of its input.
func SamePadding() kit.Option { return samePadding.Option(true) }

// OutputPadding lengthens the output of a transposed convolution at its end.
func OutputPadding(sizes ...int) kit.Option { return kit.SpatialOption(outputPadding, sizes, 0) }

// newConv returns the fields of a convolution over dims spatial dimensions.
func newConv(
	constructor string, in, out, size, dims int, options []kit.Option,
) (weight, bias *grad.Parameter, how tensor.ConvOptions) {
	var s convSettings
	s.read(constructor, size, dims, options, samePadding.Into(&how.SamePadding))
	strided := slices.ContainsFunc(s.Stride, func(step int) bool { return step > 1 })
	kit.Need(!how.SamePadding || !strided, constructor, "SamePadding needs a stride of 1")
	how.Stride, how.Padding, how.Dilation, how.Groups = s.Stride, s.Padding, s.Dilation, s.groups
	weight, bias = s.parameters(constructor, out, in, out)
	return weight, bias, how
}

// convSettings are what plain and transposed convolutions have in common.
type convSettings struct {
	kit.Builder
	kit.Window
	groups int
}

func (s *convSettings) read(
	constructor string, size, dims int, options []kit.Option, more kit.Accepted,
) {
	s.groups = 1
	s.Read(constructor, options, s.Accept(dims), more, kit.Dilation.Into(&s.Dilation),
		convGroups.Into(&s.groups), s.AcceptWeightAndBias())
	s.Kernel = s.Sizes(constructor, size, dims)
}

// parameters returns a weight [filters, channels/groups, kernel...] and a bias [out].
func (s *convSettings) parameters(
	constructor string, filters, channels, out int,
) (weight, bias *grad.Parameter) {
	kit.NeedPositive(constructor, filters, channels)
	kit.Need(filters%s.groups == 0 && channels%s.groups == 0, constructor,
		"%d and %d channels do not both split into %d groups", channels, filters, s.groups)
	fanIn := channels / s.groups
	for _, size := range s.Kernel {
		fanIn *= size
	}
	shape := append([]int{filters, channels / s.groups}, s.Kernel...)
	return s.Weight(kit.DefaultInit(fanIn), shape...), s.Bias(kit.DefaultInit(fanIn), out)
}
