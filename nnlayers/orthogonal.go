package nnlayers

import (
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/strut/strut/tensor"
)

// Orthogonal draws a weight that, read as a matrix [out, rest], is gain times one with orthonormal
// rows, or columns if there are fewer of those.
func Orthogonal(gain float64) Initializer {
	return func(f tensor.Factory, shape ...int) *tensor.Tensor {
		rest := int(FanIn.of(shape))
		if product(shape) == 0 {
			return f.Zeros(shape...)
		}
		host := tensor.Factory{DType: tensor.Float64, Generator: f.Generator}
		q := orthonormalColumns(host.Randn(max(shape[0], rest), min(shape[0], rest)))
		if shape[0] < rest {
			q = q.T().Clone()
		}
		return q.MulScalar(gain).Reshape(shape...).To(f.DType).ToDevice(f.Device)
	}
}

// orthonormalColumns returns Q of a tall matrix Q·R, where R has a positive diagonal. Without that
// choice of signs Q would not be evenly distributed.
func orthonormalColumns(tall *tensor.Tensor) *tensor.Tensor {
	const blockSize = 64
	rows, columns := tall.Size(0), tall.Size(1)
	a := blas64.General{
		Rows: rows, Cols: columns, Stride: columns, Data: tensor.ToSlice[float64](tall),
	}
	reflectors, signs := make([]float64, columns), make([]float64, columns)
	work := make([]float64, blockSize*columns)
	lapack64.Geqrf(a, reflectors, work, len(work))
	for i := range signs {
		signs[i] = math.Copysign(1, a.Data[i*columns+i])
	}
	lapack64.Orgqr(a, reflectors, work, len(work))
	return tensor.FromSlice(a.Data, rows, columns).Mul(tensor.FromSlice(signs))
}
