package nnlayers

import (
	"slices"

	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// NewUpsample returns a layer that makes each spatial dimension of [batch, channels, ...] factor
// times as long. For other sizes see [NewInterpolate]. Options: [Interpolation], [AlignCorners].
func NewUpsample(factor int, options ...Option) *Func {
	kit.NeedPositive("NewUpsample", factor)
	var how tensor.InterpolateOptions
	kit.Read("NewUpsample", options,
		interpolation.Into(&how.Mode), alignCorners.Into(&how.AlignCorners))
	kit.Need(!how.AlignCorners || how.Mode == tensor.Bilinear || how.Mode == tensor.Bicubic,
		"NewUpsample", "AlignCorners needs the Interpolation Bilinear or Bicubic")
	return NewFunc("Upsample", func(x *tensor.Tensor) *tensor.Tensor {
		sizes := x.Shape()[min(2, x.Rank()):]
		for i := range sizes {
			sizes[i] *= factor
		}
		return x.Interpolate(sizes, how)
	})
}

// NewInterpolate returns Tensor.Interpolate as a layer, for a fixed size or any scale factor.
func NewInterpolate(size []int, how tensor.InterpolateOptions) *Func {
	size, how.ScaleFactor = slices.Clone(size), slices.Clone(how.ScaleFactor)
	return NewFunc("Interpolate", func(x *tensor.Tensor) *tensor.Tensor {
		return x.Interpolate(size, how)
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
