package fft

import (
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// FFT returns the Fourier transform of x along its last dimension.
func FFT(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, 1, options).ofComplex(x, forward)
}

// IFFT is the inverse of FFT.
func IFFT(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, 1, options).ofComplex(x, inverse)
}

// RFFT returns the first n/2+1 frequencies of the FFT of a real x. The others are their conjugates.
func RFFT(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, 1, options).fromReal(x)
}

// IRFFT is the inverse of RFFT. From m frequencies it gives 2(m-1) samples, so an odd length needs
// Sizes.
func IRFFT(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, 1, options).toReal(x)
}

// FFT2 is FFT along the last two dimensions.
func FFT2(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, 2, options).ofComplex(x, forward)
}

// IFFT2 is the inverse of FFT2.
func IFFT2(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, 2, options).ofComplex(x, inverse)
}

// RFFT2 is FFT2 of a real x, with the last transformed dimension cut as by RFFT.
func RFFT2(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, 2, options).fromReal(x)
}

// IRFFT2 is the inverse of RFFT2.
func IRFFT2(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, 2, options).toReal(x)
}

// FFTN is FFT along every dimension, or along as many of the last as there are Sizes.
//
//nolint:revive // the name is PyTorch's
func FFTN(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, everyDim, options).ofComplex(x, forward)
}

// IFFTN is the inverse of FFTN.
func IFFTN(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, everyDim, options).ofComplex(x, inverse)
}

// RFFTN is FFTN of a real x, with the last transformed dimension cut as by RFFT.
func RFFTN(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, everyDim, options).fromReal(x)
}

// IRFFTN is the inverse of RFFTN.
func IRFFTN(x *tensor.Tensor, options ...Option) *tensor.Tensor {
	return settle(x, everyDim, options).toReal(x)
}

func (s settings) ofComplex(x *tensor.Tensor, way direction) *tensor.Tensor {
	z := x.ToDevice(tensor.CPU).To(complexFor(x.DType()))
	return s.alongFirst(len(s.dims), z, way).ToDevice(x.Device())
}

func (s settings) fromReal(x *tensor.Tensor) *tensor.Tensor {
	if x.DType().IsComplex() {
		op.Refusef(x, "needs a real tensor; use FFT for a complex one")
	}
	last := len(s.dims) - 1
	dim, n := s.dims[last], s.length(x, last, x.Size(s.dims[last]))
	signal := x.ToDevice(tensor.CPU).To(realFor(x.DType()))
	z := halfSpectrum(fitted(signal, dim, n), dim, s.scale(n, forward))
	return s.alongFirst(last, z, forward).ToDevice(x.Device())
}

func (s settings) toReal(x *tensor.Tensor) *tensor.Tensor {
	last := len(s.dims) - 1
	dim, n := s.dims[last], s.length(x, last, 2*(x.Size(s.dims[last])-1))
	z := fitted(x.ToDevice(tensor.CPU).To(complexFor(x.DType())), dim, n/2+1)
	return realSignal(s.alongFirst(last, z, inverse), dim, n, s.scale(n, inverse)).ToDevice(x.Device())
}

// alongFirst transforms the complex z along the first count of the dimensions.
func (s settings) alongFirst(count int, z *tensor.Tensor, way direction) *tensor.Tensor {
	if count == 0 {
		return z
	}
	scale := 1.0
	for i, dim := range s.dims[:count] {
		n := s.length(z, i, z.Size(dim))
		z, scale = fitted(z, dim, n), scale*s.scale(n, way)
	}
	return transform(z, way, scale, s.dims[:count]...)
}

// fitted cuts x, or pads it with zeros, to n elements along dim, which does not count from the end.
func fitted(x *tensor.Tensor, dim, n int) *tensor.Tensor {
	switch {
	case n == x.Size(dim):
		return x
	case n < x.Size(dim):
		return x.Narrow(dim, 0, n)
	}
	later := make([]int, 2*(x.Rank()-1-dim))
	return x.Pad(append(later, 0, n-x.Size(dim))...)
}

func realFor(dtype tensor.DType) tensor.DType {
	if dtype == tensor.Float64 || dtype == tensor.Complex128 {
		return tensor.Float64
	}
	return tensor.Float32
}

func complexFor(dtype tensor.DType) tensor.DType {
	if realFor(dtype) == tensor.Float64 {
		return tensor.Complex128
	}
	return tensor.Complex64
}
