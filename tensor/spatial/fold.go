package spatial

import (
	"math"
	"slices"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// PatchOptions are the settings of Unfold and Fold. Each slice holds one value for the height and
// the width, or one for each; left out, it has PyTorch's default.
type PatchOptions struct {
	Stride   []int // 1 by default
	Padding  []int // zeros on each side, none by default
	Dilation []int // the distance between a patch's pixels, 1 by default
}

// Unfold cuts the images x [batch, channels, height, width] into patches of the given size, which
// has one value or two, and returns [batch, channels·rows·columns, patches]. The batch may be
// left out.
func Unfold(x *tensor.Tensor, size []int, options PatchOptions) *tensor.Tensor {
	if x.Rank() != 3 && x.Rank() != 4 {
		op.Failf([]*tensor.Tensor{x},
			"needs images [batch, channels, height, width] or [channels, height, width]")
	}
	p := newPatching(x, [2]int{x.Size(-2), x.Size(-1)}, size, options)
	return p.unfold(x).Flatten(-2, -1).Flatten(-4, -2)
}

// Fold is the transpose of [Unfold]: it adds up patches [batch, channels·rows·columns, patches]
// into images [batch, channels, height, width].
func Fold(
	patches *tensor.Tensor, height, width int, size []int, options PatchOptions,
) *tensor.Tensor {
	op.NeedFloat(patches)
	p := newPatching(patches, pair(patches, "image size", []int{height, width}, 1, 0), size,
		options)
	area, count := p.size[0]*p.size[1], p.count[0]*p.count[1]
	if patches.Rank() != 2 && patches.Rank() != 3 ||
		patches.Size(-2)%area != 0 || patches.Size(-1) != count {
		op.Failf([]*tensor.Tensor{patches},
			"needs patches [batch, channels·%d, %d] for these images",
			area, count)
	}
	patches = patches.Unflatten(-2, patches.Size(-2)/area, p.size[0], p.size[1])
	return p.fold(patches.Unflatten(-1, p.count[:]...))
}

// A patching has a value for the height and for the width in each field.
type patching struct{ image, size, stride, padding, dilation, count [2]int }

func newPatching(x *tensor.Tensor, image [2]int, size []int, o PatchOptions) patching {
	if len(size) == 0 {
		op.Failf([]*tensor.Tensor{x}, "needs the size of a patch")
	}
	p := patching{
		image:    image,
		size:     pair(x, "patch size", size, 1, 0),
		stride:   pair(x, "stride", o.Stride, 1, 1),
		padding:  pair(x, "padding", o.Padding, 0, 0),
		dilation: pair(x, "dilation", o.Dilation, 1, 1),
	}
	for axis, length := range image {
		padded := length + 2*p.padding[axis]
		if padded < p.reach(axis) {
			op.Failf([]*tensor.Tensor{x},
				"a patch that spans %d does not fit in a padded size of %d",
				p.reach(axis), padded)
		}
		p.count[axis] = (padded-p.reach(axis))/p.stride[axis] + 1
	}
	return p
}

func pair(x *tensor.Tensor, name string, values []int, least, fallback int) [2]int {
	if len(values) == 0 {
		return [2]int{fallback, fallback}
	}
	if len(values) > 2 || slices.Min(values) < least || slices.Max(values) > math.MaxInt32 {
		op.Failf([]*tensor.Tensor{x}, "the %s %v needs one value or two, from %d to %d",
			name, values, least, math.MaxInt32)
	}
	return [2]int{values[0], values[len(values)-1]}
}

func (p patching) reach(axis int) int { return (p.size[axis]-1)*p.dilation[axis] + 1 }

// patchesOf returns the view [..., channels, size..., count...] of padded images.
func (p patching) patchesOf(padded *tensor.Tensor) *tensor.Tensor {
	windows := padded.Unfold(-2, p.reach(0), p.stride[0]).Unfold(-2, p.reach(1), p.stride[1])
	windows = windows.SliceStep(-2, 0, tensor.End, p.dilation[0])
	windows = windows.SliceStep(-1, 0, tensor.End, p.dilation[1])
	return windows.Transpose(-4, -2).Transpose(-3, -1)
}

func (p patching) unfold(x *tensor.Tensor) *tensor.Tensor {
	padded := x.Detach()
	if p.padding != [2]int{} {
		padded = padded.Pad(p.padding[1], p.padding[1], p.padding[0], p.padding[0])
	}
	return op.Finish("UnfoldPatches", p.patchesOf(padded).Clone(), x,
		func(g, _ *tensor.Tensor) *tensor.Tensor { return p.fold(g) }, nil)
}

func (p patching) fold(patches *tensor.Tensor) *tensor.Tensor {
	from := op.Wide(patches.Detach())
	shape := append(from.Shape()[:from.Rank()-4], p.image[0]+2*p.padding[0],
		p.image[1]+2*p.padding[1])
	sums := from.Factory().Zeros(shape...)
	to := p.patchesOf(sums)
	if p.reach(0) <= p.stride[0] && p.reach(1) <= p.stride[1] {
		to.CopyFrom(from)
	} else { // patches overlap, but the places of one of their pixels do not
		for row := range p.size[0] {
			for column := range p.size[1] {
				terms := from.Select(-4, row).Select(-3, column)
				to.Select(-4, row).Select(-3, column).AddInPlace(terms)
			}
		}
	}
	if p.padding != [2]int{} {
		sums = sums.Narrow(-2, p.padding[0], p.image[0])
		sums = sums.Narrow(-1, p.padding[1], p.image[1]).Clone()
	}
	return op.Finish("FoldPatches", sums.To(patches.DType()), patches,
		func(g, _ *tensor.Tensor) *tensor.Tensor { return p.unfold(g) }, nil)
}
