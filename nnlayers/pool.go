package nnlayers

import (
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// NewMaxPool2d returns a layer that takes the largest value in each window of size × size of
// images [batch, channels, height, width] or [channels, height, width].
// Options: [Kernel], [Stride], [Padding], [Dilation], [CeilMode].
func NewMaxPool2d(size int, options ...Option) *Func {
	return NewFunc("MaxPool2d", maxPool("NewMaxPool2d", size, 2, options))
}

// NewAvgPool2d is [NewMaxPool2d] for the mean.
// Options: [Kernel], [Stride], [Padding], [CeilMode], [ExcludePadding].
func NewAvgPool2d(size int, options ...Option) *Func {
	return NewFunc("AvgPool2d", avgPool("NewAvgPool2d", size, 2, options))
}

// NewAdaptiveAvgPool2d returns a layer that averages images of any size down to height × width.
func NewAdaptiveAvgPool2d(height, width int) *Func {
	kit.NeedPositive("NewAdaptiveAvgPool2d", height, width)
	return NewFunc("AdaptiveAvgPool2d", func(x *tensor.Tensor) *tensor.Tensor {
		return x.AdaptiveAvgPool2d(height, width)
	})
}

// NewMaxPool1d is [NewMaxPool2d] for sequences [batch, channels, length] or [channels, length].
// Options: [Stride], [Padding], [Dilation], [CeilMode].
func NewMaxPool1d(size int, options ...Option) *Func {
	return newPool1d("MaxPool1d", maxPool("NewMaxPool1d", size, 1, options))
}

// NewAvgPool1d is [NewAvgPool2d] for sequences.
// Options: [Stride], [Padding], [CeilMode], [ExcludePadding].
func NewAvgPool1d(size int, options ...Option) *Func {
	return newPool1d("AvgPool1d", avgPool("NewAvgPool1d", size, 1, options))
}

// NewAdaptiveAvgPool1d is [NewAdaptiveAvgPool2d] for sequences.
func NewAdaptiveAvgPool1d(length int) *Func {
	kit.NeedPositive("NewAdaptiveAvgPool1d", length)
	return newPool1d("AdaptiveAvgPool1d", func(x *tensor.Tensor) *tensor.Tensor {
		return x.AdaptiveAvgPool2d(1, length)
	})
}

var (
	ceilMode       = kit.NewSetting[bool]("CeilMode")
	excludePadding = kit.NewSetting[bool]("ExcludePadding")
)

// CeilMode keeps a pool's last window when it reaches past the end.
func CeilMode() Option { return ceilMode.Option(true) }

// ExcludePadding leaves the padding out of an average pool's count.
func ExcludePadding() Option { return excludePadding.Option(true) }

type imagePool func(images *tensor.Tensor) *tensor.Tensor

func maxPool(constructor string, size, dims int, options []Option) imagePool {
	var w kit.Window
	var how tensor.MaxPoolOptions
	kit.Read(constructor, options,
		w.Accept(dims), kit.Dilation.Into(&w.Dilation), ceilMode.Into(&how.CeilMode))
	w = imageWindow(constructor, w, size, dims)
	how.Stride, how.Padding, how.Dilation = w.Stride, w.Padding, w.Dilation
	return func(x *tensor.Tensor) *tensor.Tensor { return x.MaxPool2d(w.Kernel, how) }
}

func avgPool(constructor string, size, dims int, options []Option) imagePool {
	var w kit.Window
	var how tensor.AvgPoolOptions
	kit.Read(constructor, options,
		w.Accept(dims), ceilMode.Into(&how.CeilMode), excludePadding.Into(&how.ExcludePadding))
	w = imageWindow(constructor, w, size, dims)
	how.Stride, how.Padding = w.Stride, w.Padding
	return func(x *tensor.Tensor) *tensor.Tensor { return x.AvgPool2d(w.Kernel, how) }
}

// imageWindow returns w with a kernel over two dimensions. A sequence counts as an image that is
// one pixel high.
func imageWindow(constructor string, w kit.Window, size, dims int) kit.Window {
	w.Kernel = w.Sizes(constructor, size, dims)
	if dims == 1 {
		w.Kernel = []int{1, size}
		if w.Padding != nil { // no stride or dilation can move a window within a single row
			w.Padding = []int{0, w.Padding[0]}
		}
	}
	return w
}

func newPool1d(name string, pool imagePool) *Func {
	return NewFunc(name, func(x *tensor.Tensor) *tensor.Tensor {
		if x.Rank() != 2 && x.Rank() != 3 {
			kit.Fail(name, x, "needs an input [batch, channels, length] or [channels, length]")
		}
		return pool(x.Unsqueeze(-2)).Squeeze(-2)
	})
}
