package nnlayers

import (
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/spatial"
)

// NewPixelShuffle returns a layer that trades channels for pixels: it maps
// [..., channels·factor², height, width] to [..., channels, height·factor, width·factor].
func NewPixelShuffle(factor int) *Func {
	return newShuffle("PixelShuffle", factor, spatial.PixelShuffle)
}

// NewPixelUnshuffle is the reverse of [NewPixelShuffle].
func NewPixelUnshuffle(factor int) *Func {
	return newShuffle("PixelUnshuffle", factor, spatial.PixelUnshuffle)
}

// NewChannelShuffle returns a layer that takes one channel from each of the groups in turn.
func NewChannelShuffle(groups int) *Func {
	return newShuffle("ChannelShuffle", groups, spatial.ChannelShuffle)
}

func newShuffle(name string, n int, shuffle func(*tensor.Tensor, int) *tensor.Tensor) *Func {
	kit.NeedPositive("New"+name, n)
	return NewFunc(name, func(x *tensor.Tensor) *tensor.Tensor { return shuffle(x, n) })
}

// NewUnfold returns a layer that cuts images into patches of size × size; see [spatial.Unfold].
// Options: [Kernel], [Stride], [Padding], [Dilation].
func NewUnfold(size int, options ...Option) *Func {
	kernel, how := readPatches("NewUnfold", size, options)
	return NewFunc("Unfold", func(x *tensor.Tensor) *tensor.Tensor {
		return spatial.Unfold(x, kernel, how)
	})
}

// NewFold returns a layer that adds up the patches of [NewUnfold] into images of height × width.
// It takes the same options.
func NewFold(height, width, size int, options ...Option) *Func {
	kit.NeedPositive("NewFold", height, width)
	kernel, how := readPatches("NewFold", size, options)
	return NewFunc("Fold", func(x *tensor.Tensor) *tensor.Tensor {
		return spatial.Fold(x, height, width, kernel, how)
	})
}

func readPatches(constructor string, size int, options []Option) ([]int, spatial.PatchOptions) {
	var w kit.Window
	readWindow(&w, constructor, size, 2, options, kit.Dilation.Into(&w.Dilation))
	return w.Kernel,
		spatial.PatchOptions{Stride: w.Stride, Padding: w.Padding, Dilation: w.Dilation}
}

// NewLocalResponseNorm returns [spatial.LocalResponseNorm] as a layer. PyTorch's defaults after the
// size are 1e-4, 0.75 and 1.
func NewLocalResponseNorm(size int, alpha, beta, k float64) *Func {
	kit.NeedPositive("NewLocalResponseNorm", size)
	return NewFunc("LocalResponseNorm", func(x *tensor.Tensor) *tensor.Tensor {
		return spatial.LocalResponseNorm(x, size, alpha, beta, k)
	})
}
