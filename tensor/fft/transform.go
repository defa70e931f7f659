package fft

import (
	"cmp"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// This file has the three transforms of a CPU tensor. Each is linear, so its
// derivative is its adjoint, which is one of the three again.

// A direction is the sign of the exponent in e^(±2πi·jk/n).
type direction float64

const (
	forward direction = -1
	inverse direction = 1
)

// transform maps a complex z to as many complex numbers, along one dimension after another.
func transform(z *tensor.Tensor, way direction, scale float64, dims ...int) *tensor.Tensor {
	passes := make([]prim.Transform, len(dims))
	for i, dim := range dims {
		passes[i] = prim.Transform{Dim: dim, Sign: float64(way), Scale: 1}
	}
	strides := z.Strides() // the first pass is fastest where it reads neighbours
	slices.SortStableFunc(passes, func(a, b prim.Transform) int {
		return cmp.Compare(strides[a.Dim], strides[b.Dim])
	})
	passes[0].Scale = scale
	return run("FFT", op.Result(z.DType(), z.Shape(), z), z,
		func(g *tensor.Tensor) *tensor.Tensor { return transform(g, -way, scale, dims...) }, passes...)
}

// halfSpectrum maps n real samples to n/2+1 frequencies.
func halfSpectrum(x *tensor.Tensor, dim int, scale float64) *tensor.Tensor {
	n, last := x.Size(dim), x.Rank()-1
	switch {
	case n%2 == 1:
		whole := transform(x.To(complexFor(x.DType())), forward, scale, dim)
		return whole.Narrow(dim, 0, n/2+1).Clone()
	case dim != last:
		return halfSpectrum(x.Transpose(dim, last), last, scale).Transpose(dim, last)
	case x.Strides()[last] != 1:
		x = x.Clone()
	}
	out := op.Result(complexFor(x.DType()), append(x.Shape()[:last], n/2+1), x)
	return run("RFFT", out, x, func(g *tensor.Tensor) *tensor.Tensor {
		return realSignal(mirroredTimes(g, n, 0.5), dim, n, scale)
	}, prim.Transform{Dim: dim, Sign: float64(forward), Scale: scale})
}

// realSignal maps n/2+1 frequencies to n real samples.
func realSignal(z *tensor.Tensor, dim, n int, scale float64) *tensor.Tensor {
	last := z.Rank() - 1
	switch {
	case dim != last:
		return realSignal(z.Transpose(dim, last), last, n, scale).Transpose(dim, last)
	case n%2 == 1:
		return transform(fitted(mirroredTimes(z, n, 2), dim, n), inverse, scale, dim).Real().Clone()
	}
	out := op.Result(realFor(z.DType()), append(z.Shape()[:last], n), z)
	return run("IRFFT", out, z, func(g *tensor.Tensor) *tensor.Tensor {
		return mirroredTimes(halfSpectrum(g, dim, scale), n, 2)
	}, prim.Transform{Dim: dim, Sign: float64(inverse), Scale: scale})
}

// mirroredTimes scales those frequencies in the last dimension of a half spectrum that also stand
// for their conjugates: all but the first and, for an even n, the last.
func mirroredTimes(z *tensor.Tensor, n int, factor float64) *tensor.Tensor {
	f := z.Factory()
	f.DType = realFor(z.DType())
	weights := f.Ones(n/2+1, 2)
	weights.Narrow(0, 1, (n-1)/2).Fill(factor)
	return z.ViewAsReal().Mul(weights).Contiguous().ViewAsComplex()
}

// run takes its first pass from x to out, and the others within out.
func run(
	name string, out, x *tensor.Tensor, adjoint func(*tensor.Tensor) *tensor.Tensor,
	passes ...prim.Transform,
) *tensor.Tensor {
	source, dims := x, make([]int, len(passes))
	for i, pass := range passes {
		kernels.CPU.(prim.FourierKernels).Fourier(inner.Of(out).View(), inner.Of(source).View(), pass)
		source, dims[i] = out, pass.Dim
	}
	op.Op{
		Name: name, Inputs: op.List(x),
		Attributes: []core.Attribute{
			{Name: "dims", Ints: dims},
			{Name: "sign and scale", Floats: []float64{passes[0].Sign, passes[0].Scale}},
		},
		Gradients: func(grads, _ []*tensor.Tensor) []*tensor.Tensor {
			return op.List(adjoint(grads[0]))
		},
	}.Finish(out)
	return out
}
