package ops

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// A window is how a kernel slides over the dimensions after the batch and the channels.
type window struct {
	size, stride, dilation []int
	before, after          []int // the padding
	auto                   autoPad
}

type autoPad uint8

const (
	givenPads autoPad = iota
	oddAtEnd
	oddAtStart
)

// windowOf reads the attributes of a window. Those that are absent stay nil until [window.over].
func windowOf(n node) window {
	pads := n.Ints("pads")
	w := window{
		size: n.Ints("kernel_shape"), stride: n.Ints("strides"), dilation: n.Ints("dilations"),
		before: pads[:len(pads)/2], after: pads[len(pads)/2:],
		auto: engine.Choice(n, "auto_pad", "NOTSET", map[string]autoPad{
			"NOTSET": givenPads, "VALID": givenPads, "SAME_UPPER": oddAtEnd,
			"SAME_LOWER": oddAtStart,
		}),
	}
	if positive := slices.Concat(w.size, w.stride, w.dilation, []int{1}); slices.Min(positive) < 1 {
		n.Refuse("the sizes, strides and dilations of a window must be positive")
	}
	if len(w.size) > 3 || len(pads)%2 != 0 {
		n.Refuse("a window may have 1 to 3 dimensions, and two pads for each")
	}
	return w
}

// sized returns w with a kernel size, and a value for each of its dimensions in every list.
func (w window) sized(size []int) window {
	if w.size != nil && !slices.Equal(w.size, size) {
		engine.Failf("the kernel_shape is %v, but the kernel has the shape %v", w.size, size)
	}
	full := func(list []int, otherwise int) []int {
		if len(list) == 0 {
			return slices.Repeat([]int{otherwise}, len(size))
		}
		if len(list) != len(size) {
			engine.Failf("%v does not fit a kernel of the shape %v", list, size)
		}
		return slices.Clone(list)
	}
	return window{size, full(w.stride, 1), full(w.dilation, 1), full(w.before, 0),
		full(w.after, 0), w.auto}
}

// over returns w complete, for a kernel size that slides over x.
func (w window) over(x *tensor.Tensor, size []int) window {
	if len(size) != x.Rank()-2 || len(size) < 1 || len(size) > 3 {
		engine.Failf("a kernel of the shape %v cannot slide over %v; it may have 1 to 3 dimensions", size, x.Shape())
	}
	w = w.sized(size)
	for i, length := range x.Shape()[2:] {
		if w.auto != givenPads {
			w.split(i, max(0, (length-1)/w.stride[i]*w.stride[i]+w.reach(i)-length))
		}
	}
	return w
}

func (w window) reach(i int) int { return (w.size[i]-1)*w.dilation[i] + 1 }

// split shares padding between the two ends of a dimension.
func (w window) split(i, total int) {
	if w.before[i], w.after[i] = total>>1, total-total>>1; w.auto != oddAtEnd {
		w.before[i], w.after[i] = w.after[i], w.before[i]
	}
}

func (w window) pad(x *tensor.Tensor, value float64) *tensor.Tensor {
	for i := range w.size {
		x = padded(x, 2+i, w.before[i], w.after[i], value)
	}
	return x
}

// patches returns a view of x, without padding, that has the kernel's dimensions at its end.
func (w window) patches(x *tensor.Tensor) *tensor.Tensor {
	for i := range w.size {
		x = x.Unfold(2+i, w.reach(i), w.stride[i]).SliceStep(-1, 0, tensor.End, w.dilation[i])
	}
	return x
}

// perChannel returns the vector v in a shape that broadcasts over the channels of x.
func perChannel(v, x *tensor.Tensor) *tensor.Tensor {
	return v.Reshape(append([]int{v.Numel()}, slices.Repeat([]int{1}, x.Rank()-2)...)...)
}
