package nnlayers

import (
	"math"

	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// NewMaxPool2d returns a layer that takes the largest value in each window of size × size of
// images [batch, channels, height, width] or [channels, height, width].
// Options: [Kernel], [Stride], [Padding], [Dilation], [CeilMode].
func NewMaxPool2d(size int, options ...Option) *Func {
	return newMaxPool("MaxPool2d", size, 2, options, (*tensor.Tensor).MaxPool2d)
}

// NewMaxPool1d is [NewMaxPool2d] for sequences.
func NewMaxPool1d(size int, options ...Option) *Func {
	return newMaxPool("MaxPool1d", size, 1, options, (*tensor.Tensor).MaxPool1d)
}

// NewMaxPool3d is [NewMaxPool2d] for volumes.
func NewMaxPool3d(size int, options ...Option) *Func {
	return newMaxPool("MaxPool3d", size, 3, options, (*tensor.Tensor).MaxPool3d)
}

// NewAvgPool2d is [NewMaxPool2d] for the mean.
// Options: [Kernel], [Stride], [Padding], [CeilMode], [ExcludePadding], [Divisor].
func NewAvgPool2d(size int, options ...Option) *Func {
	return newAvgPool("AvgPool2d", size, 2, options, (*tensor.Tensor).AvgPool2d)
}

// NewAvgPool1d is [NewAvgPool2d] for sequences.
func NewAvgPool1d(size int, options ...Option) *Func {
	return newAvgPool("AvgPool1d", size, 1, options, (*tensor.Tensor).AvgPool1d)
}

// NewAvgPool3d is [NewAvgPool2d] for volumes.
func NewAvgPool3d(size int, options ...Option) *Func {
	return newAvgPool("AvgPool3d", size, 3, options, (*tensor.Tensor).AvgPool3d)
}

// NewLPPool2d is [NewMaxPool2d] for the root of the sum of powers, (Σxᵖ)^(1/p).
// Options: [Kernel], [Stride], [CeilMode].
func NewLPPool2d(p float64, size int, options ...Option) *Func {
	return newLPPool("LPPool2d", p, size, 2, options, (*tensor.Tensor).AvgPool2d)
}

// NewLPPool1d is [NewLPPool2d] for sequences.
func NewLPPool1d(p float64, size int, options ...Option) *Func {
	return newLPPool("LPPool1d", p, size, 1, options, (*tensor.Tensor).AvgPool1d)
}

// NewLPPool3d is [NewLPPool2d] for volumes.
func NewLPPool3d(p float64, size int, options ...Option) *Func {
	return newLPPool("LPPool3d", p, size, 3, options, (*tensor.Tensor).AvgPool3d)
}

var (
	ceilMode       = kit.NewSetting[bool]("CeilMode")
	excludePadding = kit.NewSetting[bool]("ExcludePadding")
	poolDivisor    = kit.NewSetting[int]("Divisor", excludePadding)
)

// CeilMode keeps a pool's last window when it reaches past the end.
func CeilMode() Option { return ceilMode.Option(true) }

// ExcludePadding leaves the padding out of an average pool's count.
func ExcludePadding() Option { return excludePadding.Option(true) }

// Divisor takes the place of an average pool's count.
func Divisor(n int) Option {
	kit.Need(n != 0, "Divisor", "it cannot be 0")
	return poolDivisor.Option(n)
}

type poolMethod[Options any] func(x *tensor.Tensor, size []int, how Options) *tensor.Tensor

func newMaxPool(
	name string, size, dims int, options []Option, pool poolMethod[tensor.MaxPoolOptions],
) *Func {
	var w kit.Window
	var how tensor.MaxPoolOptions
	readWindow(&w, "New"+name, size, dims, options,
		kit.Dilation.Into(&w.Dilation), ceilMode.Into(&how.CeilMode))
	how.Stride, how.Padding, how.Dilation = w.Stride, w.Padding, w.Dilation
	return NewFunc(name, func(x *tensor.Tensor) *tensor.Tensor { return pool(x, w.Kernel, how) })
}

func newAvgPool(
	name string, size, dims int, options []Option, pool poolMethod[tensor.AvgPoolOptions],
) *Func {
	var w kit.Window
	var how tensor.AvgPoolOptions
	readWindow(&w, "New"+name, size, dims, options, ceilMode.Into(&how.CeilMode),
		excludePadding.Into(&how.ExcludePadding), poolDivisor.Into(&how.Divisor))
	how.Stride, how.Padding = w.Stride, w.Padding
	return NewFunc(name, func(x *tensor.Tensor) *tensor.Tensor { return pool(x, w.Kernel, how) })
}

func newLPPool(
	name string, p float64, size, dims int, options []Option,
	mean poolMethod[tensor.AvgPoolOptions],
) *Func {
	kit.Need(p > 0 && !math.IsInf(p, 1), "New"+name, "the power %v must be positive and finite", p)
	var w kit.Window
	var how tensor.AvgPoolOptions
	readWindow(&w, "New"+name, size, dims, options, ceilMode.Into(&how.CeilMode))
	kit.Need(w.Padding == nil, "New"+name, "the option Padding does not apply")
	how.Stride = w.Stride
	area := 1
	for _, size := range w.Kernel {
		area *= size
	}
	return NewFunc(name, func(x *tensor.Tensor) *tensor.Tensor {
		sums := mean(widened(x).PowScalar(p), w.Kernel, how).MulScalar(float64(area))
		zero := sums.EqScalar(0) // where the root has no derivative
		return sums.MaskedFill(zero, 1).PowScalar(1/p).MaskedFill(zero, 0).To(x.DType())
	})
}
