package nnlayers

import (
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// NewUpsample returns a layer that makes each spatial dimension of [batch, channels, ...] factor
// times as long. For other sizes, call Interpolate. Options: [Interpolation], [AlignCorners].
func NewUpsample(factor int, options ...Option) *Func {
	kit.NeedPositive("NewUpsample", factor)
	var how tensor.InterpolateOptions
	kit.Read("NewUpsample", options,
		interpolation.Into(&how.Mode), alignCorners.Into(&how.AlignCorners))
	kit.Need(!how.AlignCorners || how.Mode != tensor.Nearest, "NewUpsample",
		"AlignCorners needs an Interpolation other than Nearest")
	return NewFunc("Upsample", func(x *tensor.Tensor) *tensor.Tensor {
		sizes := x.Shape()[min(2, x.Rank()):]
		for i := range sizes {
			sizes[i] *= factor
		}
		return x.Interpolate(sizes, how)
	})
}

var (
	interpolation = kit.NewSetting[tensor.InterpolateMode]("Interpolation")
	alignCorners  = kit.NewSetting[bool]("AlignCorners")
)

// Interpolation sets how an upsampling fills in between pixels. The default is tensor.Nearest.
func Interpolation(mode tensor.InterpolateMode) Option { return interpolation.Option(mode) }

// AlignCorners lines up the centres of the outermost pixels instead of their edges.
func AlignCorners() Option { return alignCorners.Option(true) }

// NewPixelShuffle returns a layer that trades channels for pixels: it maps
// [..., channels·factor², height, width] to [..., channels, height·factor, width·factor].
func NewPixelShuffle(factor int) *Func {
	kit.NeedPositive("NewPixelShuffle", factor)
	return NewFunc("PixelShuffle", func(x *tensor.Tensor) *tensor.Tensor {
		blocks := x.Unflatten(-3, -1, factor, factor).MoveDim(-3, -1).Transpose(-4, -3)
		return blocks.Flatten(-2, -1).Flatten(-3, -2)
	})
}
