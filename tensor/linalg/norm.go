package linalg

import (
	"math"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// MatrixNorm returns a norm [...] of each matrix in a [..., m, n]:
//
//	2     the largest singular value
//	1     the largest sum of the magnitudes in a column
//	+Inf  the same for rows
//
// The negative of an order gives the smallest instead.
func MatrixNorm(a *tensor.Tensor, order float64) *tensor.Tensor {
	needMatrices(a)
	var candidates *tensor.Tensor
	switch math.Abs(order) {
	case 1:
		candidates = a.VectorNorm(1, -2)
	case 2:
		candidates = SVDVals(a)
	case math.Inf(1):
		candidates = a.VectorNorm(1, -1)
	default:
		op.Refusef(a, "the order %v is none of ±1, ±2 and ±Inf; see FrobeniusNorm and NuclearNorm",
			order)
	}
	switch {
	case order < 0:
		return candidates.Amin(-1)
	case candidates.Size(-1) == 0:
		return candidates.Sum(-1)
	}
	return candidates.Amax(-1)
}

// FrobeniusNorm returns the square root of the sum of the squares in each matrix. It is the default
// of PyTorch's matrix_norm.
func FrobeniusNorm(a *tensor.Tensor) *tensor.Tensor { return a.VectorNorm(2, -2, -1) }

// NuclearNorm returns the sum of the singular values of each matrix.
func NuclearNorm(a *tensor.Tensor) *tensor.Tensor { return SVDVals(a).Sum(-1) }
