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
	options convOptions
}

// NewConv1d returns a convolution from in to out channels. Options: those of [NewConv2d] but
// Kernel.
func NewConv1d(in, out, size int, options ...kit.Option) *Conv1d {
	weight, bias, how := newConv("NewConv1d", in, out, size, 1, options)
	return module.Register(&Conv1d{Weight: weight, Bias: bias, options: how})
}

// Forward maps x [batch, in, length], whose batch is optional, to out channels.
func (c *Conv1d) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = c.options.padded(c.Received(x))
	return c.Observed(x.Conv1d(c.Weight.ValueFor(x), c.Bias.ValueFor(x), c.options.ConvOptions))
}

// Conv2d is a convolution over images.
type Conv2d struct {
	module.Base
	Weight  *grad.Parameter // [out, in/groups, height, width]
	Bias    *grad.Parameter `nn:"param,optional"` // [out]
	options convOptions
}

// NewConv2d returns a convolution from in to out channels with a kernel of size × size. Its weight
// and bias start evenly within ±1/√FanIn. Options: [Kernel], [Stride], [Padding], [SamePadding],
// [PaddingMode], [Dilation], [Groups], [NoBias], [WeightInit], [BiasInit].
func NewConv2d(in, out, size int, options ...kit.Option) *Conv2d {
	weight, bias, how := newConv("NewConv2d", in, out, size, 2, options)
	return module.Register(&Conv2d{Weight: weight, Bias: bias, options: how})
}

// Forward maps x [batch, in, height, width], whose batch is optional, to out channels.
func (c *Conv2d) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = c.options.padded(c.Received(x))
	return c.Observed(x.Conv2d(c.Weight.ValueFor(x), c.Bias.ValueFor(x), c.options.ConvOptions))
}

// Conv3d is a convolution over volumes.
type Conv3d struct {
	module.Base
	Weight  *grad.Parameter // [out, in/groups, depth, height, width]
	Bias    *grad.Parameter `nn:"param,optional"` // [out]
	options convOptions
}

// NewConv3d is [NewConv2d] with a kernel of size × size × size.
func NewConv3d(in, out, size int, options ...kit.Option) *Conv3d {
	weight, bias, how := newConv("NewConv3d", in, out, size, 3, options)
	return module.Register(&Conv3d{Weight: weight, Bias: bias, options: how})
}

// Forward maps x [batch, in, depth, height, width], whose batch is optional, to out channels.
func (c *Conv3d) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = c.options.padded(c.Received(x))
	return c.Observed(x.Conv3d(c.Weight.ValueFor(x), c.Bias.ValueFor(x), c.options.ConvOptions))
}

// ConvTranspose1d is [ConvTranspose2d] for sequences.
type ConvTranspose1d struct {
	module.Base
	Weight  *grad.Parameter // [in, out/groups, size]
	Bias    *grad.Parameter `nn:"param,optional"` // [out]
	options tensor.ConvTransposeOptions
}

// NewConvTranspose1d is [NewConvTranspose2d] for sequences.
func NewConvTranspose1d(in, out, size int, options ...kit.Option) *ConvTranspose1d {
	weight, bias, how := newConvTranspose("NewConvTranspose1d", in, out, size, 1, options)
	return module.Register(&ConvTranspose1d{Weight: weight, Bias: bias, options: how})
}

// Forward maps x [batch, in, length], whose batch is optional, to out channels.
func (c *ConvTranspose1d) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = c.Received(x)
	return c.Observed(x.ConvTranspose1d(c.Weight.ValueFor(x), c.Bias.ValueFor(x), c.options))
}

// ConvTranspose2d spreads each pixel over a window, which enlarges an image by the stride.
type ConvTranspose2d struct {
	module.Base
	Weight  *grad.Parameter // [in, out/groups, height, width]
	Bias    *grad.Parameter `nn:"param,optional"` // [out]
	options tensor.ConvTransposeOptions
}

// NewConvTranspose2d returns a transposed convolution from in to out channels. Options: those of
// [NewConv2d], with [OutputPadding] in place of SamePadding and PaddingMode.
func NewConvTranspose2d(in, out, size int, options ...kit.Option) *ConvTranspose2d {
	weight, bias, how := newConvTranspose("NewConvTranspose2d", in, out, size, 2, options)
	return module.Register(&ConvTranspose2d{Weight: weight, Bias: bias, options: how})
}

// Forward maps x [batch, in, height, width], whose batch is optional, to out channels.
func (c *ConvTranspose2d) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = c.Received(x)
	return c.Observed(x.ConvTranspose2d(c.Weight.ValueFor(x), c.Bias.ValueFor(x), c.options))
}

// ConvTranspose3d is [ConvTranspose2d] for volumes.
type ConvTranspose3d struct {
	module.Base
	Weight  *grad.Parameter // [in, out/groups, depth, height, width]
	Bias    *grad.Parameter `nn:"param,optional"` // [out]
	options tensor.ConvTransposeOptions
}

// NewConvTranspose3d is [NewConvTranspose2d] for volumes.
func NewConvTranspose3d(in, out, size int, options ...kit.Option) *ConvTranspose3d {
	weight, bias, how := newConvTranspose("NewConvTranspose3d", in, out, size, 3, options)
	return module.Register(&ConvTranspose3d{Weight: weight, Bias: bias, options: how})
}

// Forward maps x [batch, in, depth, height, width], whose batch is optional, to out channels.
func (c *ConvTranspose3d) Forward(x *tensor.Tensor) *tensor.Tensor {
	x = c.Received(x)
	return c.Observed(x.ConvTranspose3d(c.Weight.ValueFor(x), c.Bias.ValueFor(x), c.options))
}

var (
	convGroups    = kit.NewSetting[int]("Groups")
	samePadding   = kit.NewSetting[bool]("SamePadding", kit.Padding)
	paddingMode   = kit.NewSetting[tensor.PadMode]("PaddingMode")
	outputPadding = kit.NewSetting[[]int]("OutputPadding")
)

// Groups splits the channels of a convolution into n groups that do not mix.
func Groups(n int) kit.Option {
	kit.Need(n > 0, "Groups", "%d is not positive", n)
	return convGroups.Option(n)
}

// SamePadding pads so that a convolution with a stride of 1 keeps the size of its input.
func SamePadding() kit.Option { return samePadding.Option(true) }

// PaddingMode sets what a convolution pads with. The default is tensor.PadZeros.
func PaddingMode(mode tensor.PadMode) kit.Option {
	kit.Need(mode <= tensor.PadCircular, "PaddingMode", "there is no padding mode %d", mode)
	return paddingMode.Option(mode)
}

// OutputPadding lengthens the output of a transposed convolution at its end.
func OutputPadding(sizes ...int) kit.Option { return kit.SpatialOption(outputPadding, sizes, 0) }

// convOptions are those of the op, and any padding that the layer adds before it.
type convOptions struct {
	tensor.ConvOptions
	mode   tensor.PadMode
	widths []int // as PadWith takes them; nil if the op pads
}

func (o *convOptions) padded(x *tensor.Tensor) *tensor.Tensor {
	if o.widths == nil {
		return x
	}
	return x.PadWith(o.mode, o.widths...)
}

// takeOverPadding turns the op's padding into widths.
func (o *convOptions) takeOverPadding(kernel []int) {
	along := func(values []int, d, fallback int) int {
		if len(values) == 0 {
			return fallback
		}
		return values[d%len(values)]
	}
	for d, size := range slices.Backward(kernel) {
		total := 2 * along(o.Padding, d, 0)
		if o.SamePadding {
			total = (size - 1) * along(o.Dilation, d, 1)
		}
		o.widths = append(o.widths, total/2, total-total/2)
	}
	o.Padding, o.SamePadding = nil, false
}

// newConv returns the fields of a convolution over dims spatial dimensions.
func newConv(
	constructor string, in, out, size, dims int, options []kit.Option,
) (weight, bias *grad.Parameter, how convOptions) {
	var s convSettings
	s.read(constructor, size, dims, options,
		slices.Concat(samePadding.Into(&how.SamePadding), paddingMode.Into(&how.mode)))
	strided := slices.ContainsFunc(s.Stride, func(step int) bool { return step > 1 })
	kit.Need(!how.SamePadding || !strided, constructor, "SamePadding needs a stride of 1")
	how.Stride, how.Padding, how.Dilation, how.Groups = s.Stride, s.Padding, s.Dilation, s.groups
	if how.mode != tensor.PadZeros {
		how.takeOverPadding(s.Kernel)
	}
	weight, bias = s.parameters(constructor, out, in, out)
	return weight, bias, how
}

func newConvTranspose(
	constructor string, in, out, size, dims int, options []kit.Option,
) (weight, bias *grad.Parameter, how tensor.ConvTransposeOptions) {
	var s convSettings
	s.read(constructor, size, dims, options, outputPadding.Into(&how.OutputPadding))
	kit.NeedSpatial(constructor, dims, how.OutputPadding)
	how.Stride, how.Padding, how.Dilation, how.Groups = s.Stride, s.Padding, s.Dilation, s.groups
	weight, bias = s.parameters(constructor, in, out, out)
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
	kit.NeedSpatial(constructor, dims, s.Kernel)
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
