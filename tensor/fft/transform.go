package fft

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// This file has the three transforms along one dimension of a CPU tensor. Each is linear, so its
// derivative is its adjoint, which is one of the three again.

// A direction is the sign of the exponent in e^(±2πi·jk/n).
type direction float64

const (
	forward direction = -1
	inverse direction = 1
)

// transform maps a complex z to as many complex numbers.
func transform(z *tensor.Tensor, dim int, way direction, scale float64) *tensor.Tensor {
	out := op.Result(z.DType(), z.Shape(), z)
	return run("FFT", out, z, prim.Transform{Dim: dim, Sign: float64(way), Scale: scale},
		func(g *tensor.Tensor) *tensor.Tensor { return transform(g, dim, -way, scale) })
}

// halfSpectrum maps n real samples to n/2+1 frequencies.
func halfSpectrum(x *tensor.Tensor, dim int, scale float64) *tensor.Tensor {
	n, last := x.Size(dim), x.Rank()-1
	switch {
	case n%2 == 1:
		return transform(x.To(complexFor(x.DType())), dim, forward, scale).Narrow(dim, 0, n/2+1).Clone()
	case dim != last:
		return halfSpectrum(x.Transpose(dim, last), last, scale).Transpose(dim, last)
	case x.Strides()[last] != 1:
		x = x.Clone()
	}
	out := op.Result(complexFor(x.DType()), append(x.Shape()[:last], n/2+1), x)
	return run("RFFT", out, x, prim.Transform{Dim: dim, Sign: float64(forward), Scale: scale},
		func(g *tensor.Tensor) *tensor.Tensor {
			return realSignal(mirroredTimes(g, n, 0.5), dim, n, scale)
		})
}

// realSignal maps n/2+1 frequencies to n real samples.
func realSignal(z *tensor.Tensor, dim, n int, scale float64) *tensor.Tensor {
	last := z.Rank() - 1
	switch {
	case dim != last:
		return realSignal(z.Transpose(dim, last), last, n, scale).Transpose(dim, last)
	case n%2 == 1:
		return transform(fitted(mirroredTimes(z, n, 2), dim, n), dim, inverse, scale).Real().Clone()
	}
	out := op.Result(realFor(z.DType()), append(z.Shape()[:last], n), z)
	return run("IRFFT", out, z, prim.Transform{Dim: dim, Sign: float64(inverse), Scale: scale},
		func(g *tensor.Tensor) *tensor.Tensor {
			return mirroredTimes(halfSpectrum(g, dim, scale), n, 2)
		})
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

func run(
	name string, out, x *tensor.Tensor, t prim.Transform, adjoint func(*tensor.Tensor) *tensor.Tensor,
) *tensor.Tensor {
	kernels.CPU.(prim.FourierKernels).Fourier(inner.Of(out).View(), inner.Of(x).View(), t)
	op.Op{
		Name: name, Inputs: op.List(x),
		Attributes: []core.Attribute{
			{Name: "dim", Ints: []int{t.Dim}},
			{Name: "sign and scale", Floats: []float64{t.Sign, t.Scale}},
		},
		Gradients: func(grads, _ []*tensor.Tensor) []*tensor.Tensor {
			return op.List(adjoint(grads[0]))
		},
	}.Finish(out)
	return out
}
