package fft

import (
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// Shift returns a copy of x with frequency zero moved to the middle of dims, by default all. It is
// PyTorch's fftshift.
func Shift(x *tensor.Tensor, dims ...int) *tensor.Tensor { return rolledByHalf(x, 1, dims) }

// IShift is the inverse of Shift.
func IShift(x *tensor.Tensor, dims ...int) *tensor.Tensor { return rolledByHalf(x, -1, dims) }

func rolledByHalf(x *tensor.Tensor, sign int, dims []int) *tensor.Tensor {
	if x.Rank() == 0 {
		return x.Clone()
	}
	if len(dims) == 0 {
		dims = make([]int, x.Rank())
		for d := range dims {
			dims[d] = d
		}
	}
	for _, dim := range op.Axes(x, dims...) {
		x = x.Roll(sign*(x.Size(dim)/2), dim)
	}
	return x
}

// Freq returns the frequency of each element of an FFT of n samples that are spacing apart: zero,
// the positive ones, and then the negative ones. It is PyTorch's fftfreq.
func Freq(f tensor.Factory, n int, spacing float64) *tensor.Tensor {
	return IShift(scaledRange(f, -(n / 2), n, 1/(float64(n)*spacing)))
}

// RFreq is Freq for the n/2+1 elements of an RFFT.
func RFreq(f tensor.Factory, n int, spacing float64) *tensor.Tensor {
	return Freq(f, n, spacing).Slice(0, 0, n/2+1).Abs()
}

// scaledRange returns count whole numbers from first on, times step.
func scaledRange(f tensor.Factory, first, count int, step float64) *tensor.Tensor {
	dtype := f.DType
	if count < 0 || !dtype.IsFloat() {
		op.Failf(nil, "needs a length from 0 and a floating-point dtype, not %d and %v", count, dtype)
	}
	f.DType = tensor.Float64
	return f.Arange(float64(first), float64(first+count), 1).MulScalar(step).To(dtype)
}
