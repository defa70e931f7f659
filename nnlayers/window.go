package nnlayers

import "github.com/strut/strut/nnlayers/kit"

// Kernel gives a window a size for each spatial dimension: height and width, or depth, height and
// width. The first is the size that the constructor was given.
func Kernel(first, second int, more ...int) Option {
	return kit.SpatialOption(kit.Kernel, append([]int{first, second}, more...), 1)
}

// Stride sets the step of a window: by default 1 for a convolution and the window's size for a
// pool. Like Padding, Dilation and OutputPadding it takes one value, or one per spatial dimension.
func Stride(steps ...int) Option { return kit.SpatialOption(kit.Stride, steps, 1) }

// Padding extends the input on both sides.
func Padding(sizes ...int) Option { return kit.SpatialOption(kit.Padding, sizes, 0) }

// Dilation sets the distance between the taps of a window.
func Dilation(steps ...int) Option { return kit.SpatialOption(kit.Dilation, steps, 1) }

// readWindow reads the options of a window over dims dimensions into w, and any more.
func readWindow(
	w *kit.Window, constructor string, size, dims int, options []Option, more ...kit.Accepted,
) {
	kit.Read(constructor, options, append([]kit.Accepted{w.Accept(dims)}, more...)...)
	kit.NeedSpatial(constructor, dims, w.Kernel)
	w.Kernel = w.Sizes(constructor, size, dims)
}
