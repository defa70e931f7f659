package nnlayers

import (
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// NewLazyLinear is [NewLinear] for a layer that takes its in from its first input. Run one through
// the model before you make an optimizer, load, save or clone it; see [module.Lazy].
func NewLazyLinear(out int, options ...Option) *Linear {
	return module.Lazy(NewLinear(1, out, unfilled(options)...), func(x *tensor.Tensor) *Linear {
		kit.Need(x.Rank() > 0, "LazyLinear", "needs an input [..., in], not a scalar")
		return NewLinear(x.Size(-1), out, options...)
	})
}

// NewLazyConv1d is [NewConv1d], and lazy as [NewLazyLinear] is.
func NewLazyConv1d(out, size int, options ...Option) *Conv1d {
	return lazyConv(NewConv1d, 1, out, size, options)
}

// NewLazyConv2d is [NewConv2d], and lazy as [NewLazyLinear] is.
func NewLazyConv2d(out, size int, options ...Option) *Conv2d {
	return lazyConv(NewConv2d, 2, out, size, options)
}

// NewLazyConv3d is [NewConv3d], and lazy as [NewLazyLinear] is.
func NewLazyConv3d(out, size int, options ...Option) *Conv3d {
	return lazyConv(NewConv3d, 3, out, size, options)
}

// NewLazyConvTranspose1d is [NewConvTranspose1d], and lazy as [NewLazyLinear] is.
func NewLazyConvTranspose1d(out, size int, options ...Option) *ConvTranspose1d {
	return lazyConv(NewConvTranspose1d, 1, out, size, options)
}

// NewLazyConvTranspose2d is [NewConvTranspose2d], and lazy as [NewLazyLinear] is.
func NewLazyConvTranspose2d(out, size int, options ...Option) *ConvTranspose2d {
	return lazyConv(NewConvTranspose2d, 2, out, size, options)
}

// NewLazyConvTranspose3d is [NewConvTranspose3d], and lazy as [NewLazyLinear] is.
func NewLazyConvTranspose3d(out, size int, options ...Option) *ConvTranspose3d {
	return lazyConv(NewConvTranspose3d, 3, out, size, options)
}

// NewLazyBatchNorm1d is [NewBatchNorm1d], and lazy as [NewLazyLinear] is.
func NewLazyBatchNorm1d(options ...Option) *BatchNorm {
	return lazyNorm(NewBatchNorm1d, options)
}

// NewLazyBatchNorm2d is [NewBatchNorm2d], and lazy as [NewLazyLinear] is.
func NewLazyBatchNorm2d(options ...Option) *BatchNorm {
	return lazyNorm(NewBatchNorm2d, options)
}

// NewLazyBatchNorm3d is [NewBatchNorm3d], and lazy as [NewLazyLinear] is.
func NewLazyBatchNorm3d(options ...Option) *BatchNorm {
	return lazyNorm(NewBatchNorm3d, options)
}

// NewLazyInstanceNorm1d is [NewLazyInstanceNorm2d] for sequences.
func NewLazyInstanceNorm1d(options ...Option) *InstanceNorm {
	return lazyNorm(NewInstanceNorm1d, lazyInstanceDefaults(options))
}

// NewLazyInstanceNorm2d is [NewInstanceNorm2d], and lazy as [NewLazyLinear] is. As in PyTorch, it
// has [Affine] and [RunningStats] unless it is given [NoAffine] or [NoRunningStats].
func NewLazyInstanceNorm2d(options ...Option) *InstanceNorm {
	return lazyNorm(NewInstanceNorm2d, lazyInstanceDefaults(options))
}

// NewLazyInstanceNorm3d is [NewLazyInstanceNorm2d] for volumes.
func NewLazyInstanceNorm3d(options ...Option) *InstanceNorm {
	return lazyNorm(NewInstanceNorm3d, lazyInstanceDefaults(options))
}

func unfilled(options []Option) []Option { return append(slices.Clip(options), Uninitialized()) }

func lazyConv[L module.Module](
	build func(in, out, size int, options ...Option) L, dims, out, size int, options []Option,
) L {
	// Until in is known, out stands for it, since it splits into the same groups.
	return module.Lazy(build(out, out, size, unfilled(options)...), func(x *tensor.Tensor) L {
		return build(channelsBefore(dims, x), out, size, options...)
	})
}

type norm interface {
	module.Module
	// adoptChannels makes the layer one for inputs like x, and returns their channels.
	adoptChannels(x *tensor.Tensor) int
}

func lazyNorm[L norm](build func(channels int, options ...Option) L, options []Option) L {
	layer := build(1, unfilled(options)...)
	return module.Lazy(layer, func(x *tensor.Tensor) L {
		return build(layer.adoptChannels(x), options...)
	})
}

func (n *BatchNorm) adoptChannels(x *tensor.Tensor) int {
	if !slices.Contains(n.ranks, x.Rank()) {
		kit.Fail("LazyBatchNorm", x, "needs an input whose rank is one of %v", n.ranks)
	}
	n.channels = x.Size(1)
	return n.channels
}

func (n *InstanceNorm) adoptChannels(x *tensor.Tensor) int {
	n.channels = channelsBefore(n.dims, x)
	return n.channels
}

// channelsBefore returns the size of the dimension of x before its spatial ones.
func channelsBefore(dims int, x *tensor.Tensor) int {
	if x.Rank() != dims+1 && x.Rank() != dims+2 {
		kit.Fail("a lazy layer", x,
			"needs an input [batch, channels, ...] or [channels, ...] with %d more dimensions", dims)
	}
	return x.Size(-dims - 1)
}

func lazyInstanceDefaults(options []Option) []Option {
	options = slices.Clone(options)
	for off, on := range map[Option]Option{NoAffine(): Affine(), NoRunningStats(): RunningStats()} {
		if slices.Contains(options, off) {
			options = slices.DeleteFunc(options, func(o Option) bool { return o == off })
		} else {
			options = append(options, on)
		}
	}
	return options
}
