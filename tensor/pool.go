package tensor

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

// MaxPoolOptions are the settings of MaxPool2d. Each slice holds one value for both spatial
// dimensions or one for each; left out, it has PyTorch's default.
type MaxPoolOptions struct {
	Stride   []int // the window's size by default
	Padding  []int // on each side, at most half the window; it never wins
	Dilation []int // the distance between taps, 1 by default
	CeilMode bool  // keeps a last window that reaches past the end
}

// AvgPoolOptions are the settings of AvgPool2d, read as those of [MaxPoolOptions] are.
type AvgPoolOptions struct {
	Stride, Padding []int
	CeilMode        bool
	// ExcludePadding leaves the padding's zeros out of the count: PyTorch's
	// count_include_pad=False.
	ExcludePadding bool
}

// poolWindow checks a pool's settings and returns its window and the height and
// width of its output.
func (t *Tensor) poolWindow(size []int, o MaxPoolOptions) (prim.Window, []int) {
	t.needFloat()
	if len(size) == 0 {
		t.failf("needs the size of the window")
	}
	sizes := t.perAxis("window size", size, 2, 1, [2]int{})
	w, positions := t.slidingWindow(2, sizes, sizes, o.Stride, o.Padding, o.Dilation), make([]int, 2)
	for axis := range positions {
		if w.Padding[axis] > sizes[axis]/2 {
			t.failf("the padding %v is more than half of the window %v", o.Padding, size)
		}
		if !o.CeilMode {
			positions[axis] = t.windowCount(w, axis, 0)
			continue
		}
		positions[axis] = t.windowCount(w, axis, w.Stride[axis]-1)
		if w.At(axis, positions[axis]-1, 0) >= t.Size(axis-2) {
			positions[axis]--
		}
	}
	return w, positions
}

// MaxPool2d returns the largest value in each window of t [batch, channels, height, width] or
// [channels, height, width]. The size has one value or two. NaN wins, and of equal values the
// first gets the gradient.
func (t *Tensor) MaxPool2d(size []int, options MaxPoolOptions) *Tensor {
	return t.onImages(func(x *Tensor) *Tensor {
		w, positions := t.poolWindow(size, options)
		composed := func(in []*Tensor) []*Tensor {
			taps := in[0].paddedFor(w, positions, math.Inf(-1)).taps(w, positions).Flatten(4, 5)
			return []*Tensor{taps.Gather(4, taps.ArgMaxKeep(4)).Squeeze(4)}
		}
		kernel, ok := fused[prim.MaxPoolKernels](x)
		if !ok || x.Numel() == 0 {
			return composed([]*Tensor{x})[0]
		}
		y := imageResult([]int{x.Size(0), x.Size(1), positions[0], positions[1]}, x)
		kernel.MaxPool(y.operand(), x.operand(), w)
		fusion{
			inputs: []*Tensor{x},
			gradients: func(grads, saved []*Tensor, _ []bool) []*Tensor {
				dx := imageResult(saved[0].shape(), grads[0])
				kernel.MaxPoolGrad(dx.operand(), grads[0].operand(), saved[0].operand(), w)
				return []*Tensor{dx}
			},
			composition: composed,
		}.finish("MaxPool2d", windowAttributes(&w, flag("ceil_mode", options.CeilMode)), y)
		return y
	})
}

// AvgPool2d returns the mean of each window of t [batch, channels, height, width] or
// [channels, height, width]. The size has one value or two.
func (t *Tensor) AvgPool2d(size []int, options AvgPoolOptions) *Tensor {
	return t.onImages(func(x *Tensor) *Tensor {
		w, positions := t.poolWindow(size, MaxPoolOptions{
			Stride: options.Stride, Padding: options.Padding, CeilMode: options.CeilMode,
		})
		// A depthwise convolution with ones, whose derivative is far faster than that of a view of
		// overlapping windows.
		x = x.wide()
		ones := x.Factory().Ones().Expand(x.Size(1), 1, w.Size[0], w.Size[1])
		shape := []int{x.Size(0), x.Size(1), positions[0], positions[1]}
		if ones.Numel() == 0 {
			t.failf("needs at least one channel")
		}
		sums := convolution{w, x.Size(1), x.shape(), ones.layout().Packed(), shape}.output(x, ones, nil)

		var counts [2]*Tensor
		for axis, n := range positions {
			counted, length := w, x.Size(2+axis)
			if !options.ExcludePadding {
				counted.Padding[axis], length = 0, length+2*w.Padding[axis]
			}
			values := make([]float64, n)
			for i := range values {
				first, end := counted.Taps(axis, i, length)
				values[i] = float64(end - first)
			}
			counts[axis] = x.constantAlong(2+axis, values)
		}
		return sums.Div(counts[0].Mul(counts[1])).To(t.DType())
	})
}

// constantAlong returns values in t's dtype and on its device, shaped to broadcast
// along an axis of t.
func (t *Tensor) constantAlong(axis int, values []float64) *Tensor {
	line := FromSlice(values).To(t.DType()).ToDevice(t.Device())
	for range t.Rank() - 1 - axis {
		line = line.Unsqueeze(1)
	}
	return line
}

// AdaptiveAvgPool2d shrinks t [batch, channels, rows, columns] or [channels, rows, columns] to
// height × width, each pixel the mean of those that it covers, wholly or in part.
func (t *Tensor) AdaptiveAvgPool2d(height, width int) *Tensor {
	t.needFloat()
	if height <= 0 || width <= 0 {
		t.failf("the output size %d×%d must be positive", height, width)
	}
	return t.onImages(func(x *Tensor) *Tensor {
		checkShape([]int{x.Size(0), x.Size(1), height, width})
		if rows, columns := x.Size(2), x.Size(3); rows%height == 0 && columns%width == 0 {
			return x.View(x.Size(0), x.Size(1), height, rows/height, width, columns/width).Mean(3, 5)
		}
		return x.wide().adaptiveMean(2, height).adaptiveMean(3, width).To(t.DType())
	})
}

func (t *Tensor) adaptiveMean(axis, count int) *Tensor {
	size, means := t.Size(axis), make([]*Tensor, count)
	for i := range means {
		means[i] = t.Slice(axis, i*size/count, ((i+1)*size+count-1)/count).MeanKeep(axis)
	}
	return Cat(axis, means...)
}
