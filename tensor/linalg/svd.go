package linalg

import (
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// SVD returns the singular value decomposition a = u·diag(s)·vh of matrices [..., m, n]. With
// k = min(m, n), s [..., k] descends, and Reduced gives u [..., m, k] and vh [..., k, n].
//
// The sign of each pair of vectors is arbitrary. Their gradient is not finite where two singular
// values are equal; that of s alone always is.
func SVD(a *tensor.Tensor, mode Mode) (u, s, vh *tensor.Tensor) {
	u, s, vh = svd(wide(a), mode)
	return u.To(a.DType()), s.To(a.DType()), vh.To(a.DType())
}

// SVDVals returns only the singular values [..., min(m, n)], which is faster.
func SVDVals(a *tensor.Tensor) *tensor.Tensor {
	if a.RequiresGrad() {
		_, s, _ := svd(wide(a), Reduced)
		return s.To(a.DType())
	}
	needMatrices(a)
	in := download(a)
	values, none := in.zeros(1, min(in.rows, in.columns)), blas64.General{Stride: 1}
	in.each(a, func(i int) bool { return gesvd(lapack.SVDNone, in.at(i), none, values.at(i), none) })
	s := values.vectors(a)
	op.Op{Name: "SVDVals", Inputs: op.List(a)}.Finish(s)
	return s.To(a.DType())
}

func gesvd(job lapack.SVDJob, a, u, s, vh blas64.General) (converged bool) {
	withWork(func(work []float64, size int) {
		converged = lapack64.Gesvd(job, job, a, u, vh, s.Data, work, size)
	})
	return converged
}

func svd(a *tensor.Tensor, mode Mode) (u, s, vh *tensor.Tensor) {
	in := download(a)
	m, n, k := in.rows, in.columns, min(in.rows, in.columns)
	job, values := lapack.SVDStore, in.zeros(1, k)
	left, right := in.zeros(m, mode.columns(m, k)), in.zeros(mode.columns(n, k), n)
	if mode == Complete { // an empty matrix keeps the identities
		job, left, right = lapack.SVDAll, in.identities(m), in.identities(n)
	}
	in.each(a, func(i int) bool { return gesvd(job, in.at(i), left.at(i), values.at(i), right.at(i)) })
	u, s, vh = left.matrices(a), values.vectors(a), right.matrices(a)
	op.Op{
		Name: "SVD", Inputs: op.List(a), Saved: op.List(u, s, vh), Gradients: svdGradient,
	}.Finish(u, s, vh)
	return u, s, vh
}

func svdGradient(grads, saved []*tensor.Tensor) []*tensor.Tensor {
	s, k := saved[1], saved[1].Size(-1)
	u, v := saved[0].Narrow(-1, 0, k), saved[2].T().Narrow(-1, 0, k)
	total := u.Mul(orZeros(grads[1], s).Unsqueeze(-2)).MatMul(v.T())
	if gu := grads[0]; gu != nil {
		total = total.Add(throughVectors(firstColumns(gu, k), u, s).MatMul(v.T()))
	}
	if gvh := grads[2]; gvh != nil {
		total = total.Add(u.MatMul(throughVectors(firstColumns(gvh.T(), k), v, s).T()))
	}
	return op.List(total)
}

// throughVectors returns the gradient of a·v, given the gradient g of the singular vectors u.
// They can turn into each other, and if they do not span their space, out of it.
func throughVectors(g, u, s *tensor.Tensor) *tensor.Tensor {
	within, byColumn := u.T().MatMul(g), s.Unsqueeze(-2)
	turning := u.MatMul(minusTranspose(within).Mul(byColumn).Div(gaps(s.Square())))
	if u.Size(-2) == u.Size(-1) {
		return turning
	}
	return turning.Add(g.Sub(u.MatMul(within)).Div(byColumn))
}
