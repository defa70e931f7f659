package nnlayers

import (
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// NewAdaptiveAvgPool2d returns a layer that averages images of any size down to height × width.
func NewAdaptiveAvgPool2d(height, width int) *Func {
	kit.NeedPositive("NewAdaptiveAvgPool2d", height, width)
	return NewFunc("AdaptiveAvgPool2d", func(x *tensor.Tensor) *tensor.Tensor {
		return x.AdaptiveAvgPool2d(height, width)
	})
}

// NewAdaptiveAvgPool1d is [NewAdaptiveAvgPool2d] for sequences.
func NewAdaptiveAvgPool1d(length int) *Func {
	kit.NeedPositive("NewAdaptiveAvgPool1d", length)
	return NewFunc("AdaptiveAvgPool1d", func(x *tensor.Tensor) *tensor.Tensor {
		return x.AdaptiveAvgPool1d(length)
	})
}

// NewAdaptiveAvgPool3d is [NewAdaptiveAvgPool2d] for volumes.
func NewAdaptiveAvgPool3d(depth, height, width int) *Func {
	kit.NeedPositive("NewAdaptiveAvgPool3d", depth, height, width)
	return NewFunc("AdaptiveAvgPool3d", func(x *tensor.Tensor) *tensor.Tensor {
		return x.AdaptiveAvgPool3d(depth, height, width)
	})
}

// NewAdaptiveMaxPool2d is [NewAdaptiveAvgPool2d] for the largest value.
func NewAdaptiveMaxPool2d(height, width int) *Func {
	kit.NeedPositive("NewAdaptiveMaxPool2d", height, width)
	return NewFunc("AdaptiveMaxPool2d", func(x *tensor.Tensor) *tensor.Tensor {
		return x.AdaptiveMaxPool2d(height, width)
	})
}

// NewAdaptiveMaxPool1d is [NewAdaptiveMaxPool2d] for sequences.
func NewAdaptiveMaxPool1d(length int) *Func {
	kit.NeedPositive("NewAdaptiveMaxPool1d", length)
	return NewFunc("AdaptiveMaxPool1d", func(x *tensor.Tensor) *tensor.Tensor {
		return x.AdaptiveMaxPool1d(length)
	})
}

// NewAdaptiveMaxPool3d is [NewAdaptiveMaxPool2d] for volumes.
func NewAdaptiveMaxPool3d(depth, height, width int) *Func {
	kit.NeedPositive("NewAdaptiveMaxPool3d", depth, height, width)
	return NewFunc("AdaptiveMaxPool3d", func(x *tensor.Tensor) *tensor.Tensor {
		return x.AdaptiveMaxPool3d(depth, height, width)
	})
}
