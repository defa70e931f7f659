//go:build cuda

package kernels_cuda

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// This file is the views that a convolution takes of its operands.

// images is Images of convolution.cu.
type images struct {
	address        uint64
	shape, strides [5]int
	packed         int
}

// images binds v [batch, groups, channels, height, width].
func (d *device) images(v prim.View) images {
	const channels = 2
	m := images{address: d.address(v), shape: [5]int(v.Shape), strides: [5]int(v.Strides)}
	starts := []int{v.Offset, v.Shape[channels]}
	for dim, size := range v.Shape {
		if size > 1 && dim != channels {
			starts = append(starts, v.Strides[dim])
		}
	}
	m.packed = flag(v.Strides[channels] == 1 && startsPacks(starts))
	return m
}

func (m images) packs() int {
	return m.shape[0] * m.shape[1] * ceilDiv(m.shape[2], width) * m.shape[3] * m.shape[4]
}

// split returns v with a dimension cut into so many groups, which come just before it.
func split(v prim.View, dim, groups int) prim.View {
	size := v.Shape[dim] / groups
	return v.With(prim.NewLayout(
		slices.Concat(v.Shape[:dim], []int{groups, size}, v.Shape[dim+1:]),
		slices.Concat(v.Strides[:dim], []int{size * v.Strides[dim]}, v.Strides[dim:]), v.Offset))
}

// merged returns v with the dimensions from first to last as one, if its strides allow that.
func merged(v prim.View, first, last int) (_ prim.View, ok bool) {
	size, stride := 1, 1
	for dim := last; dim >= first; dim-- {
		if size == 1 && v.Shape[dim] > 1 {
			stride = v.Strides[dim]
		} else if v.Shape[dim] > 1 && v.Strides[dim] != size*stride {
			return prim.View{}, false
		}
		size *= v.Shape[dim]
	}
	return v.With(prim.NewLayout(
		slices.Concat(v.Shape[:first], []int{size}, v.Shape[last+1:]),
		slices.Concat(v.Strides[:first], []int{stride}, v.Strides[last+1:]), v.Offset)), true
}

func permuted(v prim.View, order ...int) prim.View {
	shape, strides := make([]int, len(order)), make([]int, len(order))
	for to, from := range order {
		shape[to], strides[to] = v.Shape[from], v.Strides[from]
	}
	return v.With(prim.NewLayout(shape, strides, v.Offset))
}

// sliced returns the positions [lo, hi) of a dimension of v.
func sliced(v prim.View, dim, lo, hi int) prim.View {
	shape := slices.Clone(v.Shape)
	shape[dim] = hi - lo
	return v.With(prim.NewLayout(shape, v.Strides, v.Offset+lo*v.Strides[dim]))
}

// pixelRows returns v [batch, channels, height, width] as matrices [groups, pixels,
// channels/groups], if it lies so that these are row-major.
func pixelRows(v prim.View, groups int) (_ prim.View, ok bool) {
	rows, ok := merged(permuted(split(v, 1, groups), 1, 0, 3, 4, 2), 1, 3)
	if ok {
		_, ok = leadingStride(prim.Transposed(rows))
	}
	return rows, ok
}

// roomInPixelRows returns v if it has pixelRows, and otherwise a channels-last temporary.
func (d *device) roomInPixelRows(v prim.View) prim.View {
	if _, ok := pixelRows(v, 1); ok {
		return v
	}
	return d.temporary(v.DType, v.Numel).With(prim.ChannelsLast(v.Shape...))
}

// inPixelRows is roomInPixelRows with the values of v.
func (d *device) inPixelRows(v prim.View) prim.View {
	room := d.roomInPixelRows(v)
	d.copyIfApart(room, v)
	return room
}

// copyIfApart copies between an operand and what stands in for it, unless that is the operand.
func (d *device) copyIfApart(dst, src prim.View) {
	if dst.Memory != src.Memory {
		d.copy(dst, src)
	}
}

// perChannel returns a vector as one pixel [1, channels, 1, 1].
func perChannel(vector prim.View) prim.View {
	return vector.With(prim.NewLayout(
		[]int{1, vector.Shape[0], 1, 1}, []int{0, vector.Strides[0], 0, 0}, vector.Offset))
}
