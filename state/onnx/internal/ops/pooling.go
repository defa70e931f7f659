package ops

import (
	"math"
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

// poolingOf returns how to get a pool's window over x. In ceil mode a last window may reach past
// the padding: whole has that overhang as padding too.
func poolingOf(n node) func(x *tensor.Tensor) (w, whole window) {
	n.Need("kernel_shape")
	given, ceil := windowOf(n), n.Flag("ceil_mode", false)
	return func(x *tensor.Tensor) (w, whole window) {
		w = given.over(x, given.size)
		whole = w.sized(w.size)
		for i, length := range x.Shape()[2:] {
			span := w.before[i] + length + w.after[i] - w.reach(i)
			lastStart := (span + w.stride[i] - 1) / w.stride[i] * w.stride[i]
			if ceil && lastStart < w.before[i]+length {
				whole.after[i] += lastStart - span
			}
		}
		return w, whole
	}
}

// isPlain reports whether a tensor's own pools can pad as w does.
func (w window) isPlain() bool {
	for i, size := range w.size {
		if w.before[i] != w.after[i] || w.before[i] > size/2 {
			return false
		}
	}
	return true
}

func (w window) kernelAxes(patches *tensor.Tensor) []int {
	return upTo(patches.Rank())[patches.Rank()-len(w.size):]
}

func (w window) sums(x *tensor.Tensor) *tensor.Tensor {
	patches := w.patches(w.pad(x, 0))
	return patches.Sum(w.kernelAxes(patches)...)
}

func maxPool(n node) run {
	windowOver, columnMajor := poolingOf(n), n.Flag("storage_order", false)
	wantsIndices := n.HasOutput(1)
	return func(c call) {
		x := c.In(0)
		_, w := windowOver(x)
		if !x.DType().IsFloat() {
			x = x.To(tensor.Float32) // the op takes only 8 bits
		}
		if w.isPlain() && !wantsIndices && x.Rank() == 4 {
			options := tensor.MaxPoolOptions{
				Stride: w.stride, Padding: w.before, Dilation: w.dilation,
			}
			c.Return(x.MaxPool2d(w.size, options).To(c.In(0).DType()))
			return
		}
		options := tensor.MaxPoolOptions{Stride: w.stride, Dilation: w.dilation}
		y, found := w.pad(x, math.Inf(-1)).MaxPoolWithIndices(w.size, options)
		if wantsIndices {
			numbers := w.pad(numbered(c, x.Shape(), columnMajor), -1).Flatten(2, -1)
			found = numbers.Gather(2, found.Flatten(2, -1)).Reshape(y.Shape()...)
		}
		c.Return(y.To(c.In(0).DType()), found)
	}
}

// numbered returns the place in memory of each element of a batch of images.
func numbered(c call, shape []int, columnMajor bool) *tensor.Tensor {
	order, stored := upTo(len(shape)), slices.Clone(shape)
	if columnMajor {
		slices.Reverse(order[2:])
		slices.Reverse(stored[2:])
	}
	return positions(c, product(shape)).Reshape(stored...).Permute(order...)
}

func averagePool(n node) activation {
	windowOver, countsPadding := poolingOf(n), n.Flag("count_include_pad", false)
	if countsPadding && n.Flag("ceil_mode", false) && slices.Max(append(n.Ints("dilations"), 1)) > 1 {
		n.Refuse("runtimes disagree on the divisor with dilations, ceil_mode and count_include_pad")
	}
	return func(x *tensor.Tensor) *tensor.Tensor {
		w, whole := windowOver(x)
		if x.Rank() == 4 && w.isPlain() && slices.Equal(w.after, whole.after) && slices.Max(w.dilation) == 1 {
			options := tensor.AvgPoolOptions{
				Stride: w.stride, Padding: w.before, ExcludePadding: !countsPadding,
			}
			return x.AvgPool2d(w.size, options)
		}
		counted := whole.pad(widened(x).Factory().Ones(append([]int{1, 1}, x.Shape()[2:]...)...), 0)
		if countsPadding {
			inside := counted
			for i := range w.size {
				inside = inside.Slice(2+i, 0, w.before[i]+x.Size(2+i)+w.after[i])
			}
			inside.Fill(1)
		}
		counts := whole.patches(counted)
		return whole.sums(widened(x)).Div(counts.Sum(w.kernelAxes(counts)...)).To(x.DType())
	}
}

func lpPool(n node) run {
	windowOver, p := poolingOf(n), float64(n.Int("p", 2))
	return func(c call) {
		x := c.In(0)
		_, w := windowOver(x)
		c.Return(w.sums(widened(x).Abs().PowScalar(p)).PowScalar(1 / p).To(x.DType()))
	}
}

func globally(reduce reducer) engine.Op {
	return unary(func(x *tensor.Tensor) *tensor.Tensor {
		if x.Rank() <= 2 {
			return reduce(x.Unsqueeze(-1), -1).Squeeze(-1)
		}
		return reduce(x, upTo(x.Rank())[2:]...)
	})
}

func globalLpPool(n node) run {
	p := float64(n.Int("p", 2))
	return globally(func(x *tensor.Tensor, axes ...int) *tensor.Tensor {
		return x.VectorNormKeep(p, axes...)
	})(n)
}

func maxUnpool(n node) run {
	n.Need("kernel_shape")
	given := windowOf(n)
	return func(c call) {
		x, shape := c.In(0), c.Ints(2)
		if w := given.sized(given.size); shape == nil {
			shape = x.Shape()
			for i, size := range w.size {
				shape[2+i] = (shape[2+i]-1)*w.stride[i] + size - w.before[i] - w.after[i]
			}
		}
		c.Return(x.Factory().Zeros(product(shape)).IndexPut(x, c.In(1)).Reshape(shape...))
	}
}

func init() {
	define("MaxPool", 1, 1, 2, maxPool)
	define("AveragePool", 7, 1, 1, activating(averagePool))
	define("LpPool", 2, 1, 1, lpPool)
	define("GlobalMaxPool", 1, 1, 1, globally((*tensor.Tensor).AmaxKeep))
	define("GlobalAveragePool", 1, 1, 1, globally((*tensor.Tensor).MeanKeep))
	define("GlobalLpPool", 2, 1, 1, globalLpPool)
	define("MaxUnpool", 9, 3, 1, maxUnpool)
}
