package tensor

import (
	"math"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
)

// This file is what convolutions and pools share: a window that slides over images.

// perAxis returns an option's value for the height and the width. One value serves both, and none
// means fallback. With one axis the height is that of a single row.
func (t *Tensor) perAxis(name string, values []int, axes, least int, fallback [2]int) [2]int {
	for _, v := range values {
		if v < least || v > math.MaxInt32 {
			t.failf("the %s %v must be from %d to %d", name, values, least, math.MaxInt32)
		}
	}
	switch {
	case len(values) == 0:
		return fallback
	case len(values) != 1 && len(values) != axes:
		t.failf("the %s %v needs one value, or one for each of %d spatial dimensions",
			name, values, axes)
	case axes == 1:
		return [2]int{fallback[0], values[0]}
	}
	return [2]int{values[0], values[len(values)-1]}
}

// slidingWindow checks the options of a window, whose stride is by default step.
func (t *Tensor) slidingWindow(
	axes int, size, step [2]int, stride, padding, dilation []int,
) prim.Window {
	return prim.Window{
		Size:     size,
		Stride:   t.perAxis("stride", stride, axes, 1, step),
		Padding:  t.perAxis("padding", padding, axes, 0, [2]int{}),
		Dilation: t.perAxis("dilation", dilation, axes, 1, [2]int{1, 1}),
	}
}

// windowCount returns how often w fits along an axis of the padded images t, which
// slack may lengthen.
func (t *Tensor) windowCount(w prim.Window, axis, slack int) int {
	padded := t.Size(axis-2) + 2*w.Padding[axis]
	if padded+slack < w.Reach(axis) {
		t.failf("a window that spans %d does not fit in a padded size of %d", w.Reach(axis), padded)
	}
	return (padded+slack-w.Reach(axis))/w.Stride[axis] + 1
}

// onImages applies op, which takes a batch, to t [batch, channels, height, width] or
// [channels, height, width].
func (t *Tensor) onImages(op func(images *Tensor) *Tensor) *Tensor {
	if t.Rank() != 3 && t.Rank() != 4 || t.Size(-1) == 0 || t.Size(-2) == 0 {
		t.failf("needs images [batch, channels, height, width] or [channels, height, width], with at least one pixel")
	}
	if t.Rank() == 3 {
		return op(t.Unsqueeze(0)).Squeeze(0)
	}
	return op(t)
}

// imageResult is result for images, which are stored channels-last.
func imageResult(shape []int, inputs ...*Tensor) *Tensor {
	checkShape(shape)
	return result(inputs[0].DType(), prim.ChannelsLast(shape...), inputs...)
}

// roomForTaps returns images full of value with room for t's and for all taps of w at the output
// positions, and the view of them where t's lie.
func (t *Tensor) roomForTaps(w prim.Window, positions []int, value float64) (whole, inside *Tensor) {
	shape := t.Shape()
	for axis, count := range positions {
		shape[2+axis] = max(shape[2+axis]+w.Padding[axis], (count-1)*w.Stride[axis]+w.Reach(axis))
	}
	whole = imageResult(shape, t).filled(value)
	return whole, whole.Narrow(2, w.Padding[0], t.Size(2)).Narrow(3, w.Padding[1], t.Size(3))
}

// paddedFor returns a copy of the images t with room for all taps.
func (t *Tensor) paddedFor(w prim.Window, positions []int, value float64) *Tensor {
	whole, inside := t.roomForTaps(w, positions, value)
	inside.CopyFrom(t)
	return whole
}

// taps returns the view [batch, channels, positions..., w.Size...] of images that
// have room for them.
func (t *Tensor) taps(w prim.Window, positions []int) *Tensor {
	s := t.layout().Strides
	image, channel, row, column := s[0], s[1], s[2], s[3]
	return t.AsStrided(
		[]int{t.Size(0), t.Size(1), positions[0], positions[1], w.Size[0], w.Size[1]},
		[]int{
			image, channel,
			row * w.Stride[0], column * w.Stride[1],
			row * w.Dilation[0], column * w.Dilation[1],
		}, 0)
}

// windowAttributes describes w, and one more setting of the op that slides it.
func windowAttributes(w *prim.Window, more core.Attribute) attributes {
	return attributes{
		ints("size", w.Size[:]...), ints("stride", w.Stride[:]...), ints("padding", w.Padding[:]...),
		ints("dilation", w.Dilation[:]...), more,
	}
}
