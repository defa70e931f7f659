package nnlayers

import "github.com/strut/strut/nnlayers/kit"

// Kernel gives a window another width than its height.
func Kernel(height, width int) Option {
	return kit.SpatialOption(kit.Kernel, []int{height, width}, 1)
}

// Stride sets the step of a window: by default 1 for a convolution and the window's size for a
// pool. Like Padding, Dilation and OutputPadding it takes one value, or one per spatial dimension.
func Stride(steps ...int) Option { return kit.SpatialOption(kit.Stride, steps, 1) }

// Padding extends the input on both sides.
func Padding(sizes ...int) Option { return kit.SpatialOption(kit.Padding, sizes, 0) }

// Dilation sets the distance between the taps of a window.
func Dilation(steps ...int) Option { return kit.SpatialOption(kit.Dilation, steps, 1) }
