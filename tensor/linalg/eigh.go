package linalg

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// Eigh returns the eigenvalues [..., n] of symmetric matrices [..., n, n] in ascending order, and
// the eigenvectors as columns. It reads the lower triangle; pass a.T() for the upper one.
//
// The sign of each vector is arbitrary. Their gradient is not finite where two eigenvalues are
// equal; that of the values alone always is.
func Eigh(a *tensor.Tensor) (values, vectors *tensor.Tensor) {
	needSquare(a)
	x := wide(a)
	in := download(x.Detach().Tril(0))
	found := in.zeros(1, in.rows)
	in.each(a, func(i int) (converged bool) {
		m := in.at(i)
		lower := blas64.Symmetric{Uplo: blas.Lower, N: m.Rows, Stride: m.Stride, Data: m.Data}
		withWork(func(work []float64, size int) {
			converged = lapack64.Syev(lapack.EVCompute, lower, found.at(i).Data, work, size)
		})
		return converged
	})
	values, vectors = found.vectors(x), in.matrices(x)
	op.Op{
		Name: "Eigh", Inputs: op.List(x), Saved: op.List(values, vectors), Gradients: eighGradient,
	}.Finish(values, vectors)
	return values.To(a.DType()), vectors.To(a.DType())
}

func eighGradient(grads, saved []*tensor.Tensor) []*tensor.Tensor {
	values, vectors := saved[0], saved[1]
	inBasis := diagonal(orZeros(grads[0], values))
	if g := grads[1]; g != nil {
		inBasis = inBasis.Add(minusTranspose(vectors.T().MatMul(g)).MulScalar(0.5).Div(gaps(values)))
	}
	return op.List(vectors.MatMul(inBasis).MatMul(vectors.T()))
}
