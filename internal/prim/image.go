package prim

// A Window slides over the last two dimensions of images [batch, channels, height, width]. Along
// each, tap k of output position i lies at i·Stride + k·Dilation - Padding. Taps outside the image,
// on either side, are padding.
type Window struct {
	Size, Stride, Padding, Dilation [2]int
}

// Reach returns how many elements a window spans along an axis.
func (w Window) Reach(axis int) int { return (w.Size[axis]-1)*w.Dilation[axis] + 1 }

// Taps returns the first tap of output position i, and one past the last, that lie inside an
// axis of the given size.
func (w Window) Taps(axis, i, size int) (first, end int) {
	origin, step := i*w.Stride[axis]-w.Padding[axis], w.Dilation[axis]
	if step == 1 {
		first, end = max(-origin, 0), size-origin
	} else {
		first, end = (max(-origin, 0)+step-1)/step, (size-origin+step-1)/step
	}
	end = max(min(end, w.Size[axis]), 0)
	return min(first, end), end
}

// At returns where along an axis a tap of output position i lies.
func (w Window) At(axis, i, tap int) int {
	return i*w.Stride[axis] + tap*w.Dilation[axis] - w.Padding[axis]
}

// ChannelsLast returns the layout of shape [batch, channels, ...] in which a pixel's
// channels are neighbours.
func ChannelsLast(shape ...int) *Layout {
	l := RowMajor(shape...)
	stride := max(shape[1], 1)
	l.Strides[1] = 1
	for d := len(shape) - 1; d >= 2; d-- {
		l.Strides[d] = stride
		stride *= max(shape[d], 1)
	}
	l.Strides[0] = stride
	return NewLayout(l.Shape, l.Strides, 0)
}

// BatchNorm holds the vectors, one value to a channel, of (x - Mean) / √(Variance +
// Eps) · Weight + Bias.
type BatchNorm struct {
	Mean, Variance View
	Weight, Bias   View // optional
	Eps            float64
	// FromBatch says that Mean and Variance are those of x, so that x's gradient also
	// flows through them.
	FromBatch bool
}

// The operands of these fused kernels may have any strides, and are never empty.
// Channels-last is fastest.

// ConvKernels are a convolution and its two gradients, each of which has the other two as its own
// gradients. The input x is [batch, in, height, width], the output y [batch, out, rows, columns],
// and the weight [out, in/groups, window.Size...].
type ConvKernels interface {
	// Conv computes y. The bias [out] is optional.
	Conv(y, x, weight, bias View, window Window)
	// ConvInputGrad computes the gradient of x from that of y. This is the transposed convolution.
	ConvInputGrad(x, y, weight View, window Window)
	// ConvWeightGrad computes the gradient of the weight from x and the gradient of y.
	ConvWeightGrad(weight, x, y View, window Window)
}

// MaxPoolKernels take the largest value in each window of x
// [batch, channels, height, width]. NaN wins.
type MaxPoolKernels interface {
	MaxPool(y, x View, window Window)
	// MaxPoolGrad sends each element of dy to the first largest tap of its window.
	MaxPoolGrad(dx, dy, x View, window Window)
}

// BatchNormKernels normalize each channel of x [batch, channels, ...].
type BatchNormKernels interface {
	// ChannelMoments computes each channel's mean and biased variance, into contiguous vectors.
	ChannelMoments(mean, variance, x View)
	BatchNorm(y, x View, norm BatchNorm)
	// BatchNormGrad computes those gradients that are present. dweight and dbias are contiguous.
	BatchNormGrad(dx, dweight, dbias, dy, x View, norm BatchNorm)
}

// RunningMoments are vectors that move toward the moments of each batch, by the share Momentum.
// Variance follows the unbiased one.
type RunningMoments struct {
	Mean, Variance View
	Momentum       float64
}

// A RunningMomentsKernel spares a back end the many small ops that move RunningMoments.
type RunningMomentsKernel interface {
	// TrackChannelMoments is BatchNormKernels.ChannelMoments, and moves running in place.
	TrackChannelMoments(mean, variance, x View, running RunningMoments)
}
