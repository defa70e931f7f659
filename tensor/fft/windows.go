package fft

import (
	"math"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// Hann returns the Hann window of n samples. Like the other windows it is periodic, as PyTorch's
// are by default, which suits STFT. For a symmetric one of n+1 samples, append the first.
func Hann(f tensor.Factory, n int) *tensor.Tensor { return window(f, n, cosines(0.5, -0.5)) }

// Hamming returns the periodic Hamming window.
func Hamming(f tensor.Factory, n int) *tensor.Tensor { return window(f, n, cosines(0.54, -0.46)) }

// Blackman returns the periodic Blackman window.
func Blackman(f tensor.Factory, n int) *tensor.Tensor {
	return window(f, n, cosines(0.42, -0.5, 0.08))
}

// Bartlett returns the periodic triangular window.
func Bartlett(f tensor.Factory, n int) *tensor.Tensor {
	return window(f, n, func(phase float64) float64 { return 1 - math.Abs(2*phase-1) })
}

func cosines(weights ...float64) func(float64) float64 {
	return func(phase float64) (sum float64) {
		for k, weight := range weights {
			sum += weight * math.Cos(2*math.Pi*float64(k)*phase)
		}
		return sum
	}
}

// window samples height at n phases from 0 below 1. A single sample is taken at the peak.
func window(f tensor.Factory, n int, height func(phase float64) float64) *tensor.Tensor {
	if !f.DType.IsFloat() {
		op.Failf(nil, "needs a floating-point dtype, not %v", f.DType)
	}
	out := f.Ones(n)
	if n == 1 {
		return out
	}
	heights := make([]float64, n)
	for i := range heights {
		heights[i] = height(float64(i) / float64(n))
	}
	return out.CopyFrom(tensor.FromSlice(heights))
}
