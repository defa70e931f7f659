package tensor

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

// Factorizations run in gonum's LAPACK: on the CPU and in float64, whatever the
// tensor's device and dtype. Their derivatives are tensor ops again.

// FromMatrix copies m into a Float64 tensor on the CPU.
func FromMatrix(m mat.Matrix) *Tensor {
	rows, columns := m.Dims()
	if rows == 0 || columns == 0 {
		return Factory{DType: Float64}.Zeros(rows, columns)
	}
	return FromSlice(mat.DenseCopyOf(m).RawMatrix().Data, rows, columns)
}

// ToMatrix copies t, which has two dimensions and is not empty, into a gonum matrix.
func ToMatrix(t *Tensor) *mat.Dense {
	if t.Rank() != 2 || t.Numel() == 0 {
		t.failf("a gonum matrix has two dimensions and at least one element")
	}
	return mat.NewDense(t.Size(0), t.Size(1), ToSlice[float64](t))
}

func (t *Tensor) needSquare() {
	t.needFloat()
	if t.Rank() < 2 || t.Size(-1) != t.Size(-2) {
		t.failf("needs square matrices [..., n, n]")
	}
}

func (t *Tensor) batchShape() []int { return slices.Clip(t.shape()[:t.Rank()-2]) }

// hostMatrices returns a copy of t's elements, and each matrix as a part of it.
func (t *Tensor) hostMatrices() (data []float64, matrices []blas64.General) {
	data, rows, columns := ToSlice[float64](t), t.Size(-2), t.Size(-1)
	for i := range product(t.batchShape()) {
		size := rows * columns
		matrices = append(matrices, blas64.General{
			Rows: rows, Cols: columns, Stride: max(columns, 1), Data: data[i*size:][:size],
		})
	}
	return data, matrices
}

// Solve returns the x with t·x = b, for invertible matrices t [..., n, n] and b
// [..., n, k], whose leading dimensions broadcast. A b of shape [n], or of t's
// shape without the last dimension, holds vectors.
func (t *Tensor) Solve(b *Tensor) *Tensor {
	t.needSquare()
	if b.Rank() == 1 || slices.Equal(b.shape(), t.shape()[:t.Rank()-1]) {
		return t.solve(b.Unsqueeze(-1)).Squeeze(-1)
	}
	return t.solve(b)
}

func (t *Tensor) solve(b *Tensor) *Tensor {
	n := t.Size(-1)
	if b.Rank() < 2 || b.Size(-2) != n || b.DType() != t.DType() {
		failf([]*Tensor{t, b}, "the right-hand side needs %d rows and the matrix's dtype", n)
	}
	batch, ok := broadcastShapes(t.batchShape(), b.batchShape())
	if !ok {
		failf([]*Tensor{t, b}, "the leading dimensions do not broadcast")
	}
	if t.DType().isHalf() {
		return t.wide().solve(b.wide()).To(t.DType())
	}
	_, factors := t.hostMatrices()
	pivots := make([][]int, len(factors))
	for i, a := range factors {
		if pivots[i] = make([]int, n); !lapack64.Getrf(a, pivots[i]) {
			t.failf("matrix %d is singular", i)
		}
	}
	shape := slices.Concat(batch, b.shape()[b.Rank()-2:])
	data, sides := b.Detach().Expand(shape...).hostMatrices()
	for i, which := range ToSlice[int](Factory{}.positions(len(factors)).Reshape(t.batchShape()...).Expand(batch...)) {
		lapack64.Getrs(blas.NoTrans, factors[which], sides[i], pivots[which])
	}
	out := uploaded(data, shape, t, b).To(t.DType())
	return out.finish("Solve",
		wrt(t, func(g *Tensor, s saved) *Tensor {
			return s[0].T().solve(g).MatMul(s[1].T()).Neg()
		}, t, out),
		wrt(b, func(g *Tensor, s saved) *Tensor { return s[0].T().solve(g) }, t))
}

// Inverse returns the inverse of each matrix in t [..., n, n]. A singular one is refused.
func (t *Tensor) Inverse() *Tensor {
	t.needSquare()
	if t.DType().isHalf() {
		return t.wide().Inverse().To(t.DType())
	}
	out := t.Detach().solve(t.Factory().Eye(t.Size(-1)))
	return out.finish("Inverse",
		wrt(t, func(g *Tensor, s saved) *Tensor {
			return s[0].T().MatMul(g).MatMul(s[0].T()).Neg()
		}, out))
}

// Det returns the determinants [...] of the matrices t [..., n, n]. It is
// differentiable at a singular matrix too.
func (t *Tensor) Det() *Tensor {
	t.needSquare()
	if t.DType().isHalf() {
		return t.widest().Det().To(t.DType())
	}
	_, matrices := t.hostMatrices()
	determinants, pivots := make([]float64, len(matrices)), make([]int, t.Size(-1))
	for i, a := range matrices {
		lapack64.Getrf(a, pivots)
		determinants[i] = 1
		for row, pivot := range pivots {
			determinants[i] *= a.Data[row*a.Stride+row]
			if pivot != row {
				determinants[i] = -determinants[i]
			}
		}
	}
	singular := slices.Contains(determinants, 0)
	out := uploaded(determinants, t.batchShape(), t).To(t.DType())
	return out.finish("Det", wrt(t, func(g *Tensor, s saved) *Tensor {
		perMatrix := append(g.Shape(), 1, 1)
		switch {
		case !singular:
			return g.Mul(s[1]).Reshape(perMatrix...).Mul(s[0].Inverse().T())
		case records(s[0]):
			return g.Reshape(perMatrix...).Mul(s[0].cofactorsByMinors())
		}
		return g.Reshape(perMatrix...).Mul(s[0].cofactorsBySVD())
	}, t, out))
}

// cofactorsBySVD returns the derivative of Det without inverting, and records nothing.
func (t *Tensor) cofactorsBySVD() *Tensor {
	data, matrices := t.hostMatrices()
	for _, a := range matrices {
		m := mat.NewDense(a.Rows, a.Cols, a.Data)
		var svd mat.SVD
		if sum := mat.Sum(m); math.IsNaN(sum-sum) || !svd.Factorize(m, mat.SVDFull) {
			m.Scale(math.NaN(), m)
			continue
		}
		var u, v mat.Dense
		svd.UTo(&u)
		svd.VTo(&v)
		others := ToSlice[float64](FromSlice(svd.Values(nil), 1, -1).productsOfOthers())
		m.Product(&u, mat.NewDiagDense(a.Rows, others), v.T())
		m.Scale(math.Copysign(1, mat.Det(&u)*mat.Det(&v)), m)
	}
	return uploaded(data, t.shape(), t).To(t.DType())
}

// cofactorsByMinors is cofactorsBySVD that can be differentiated, at the price of
// n² determinants.
func (t *Tensor) cofactorsByMinors() *Tensor {
	n := t.Size(-1)
	rows, kept := t.Factory().positions(n).Unsqueeze(1), t.Factory().positions(n-1)
	others := kept.Add(kept.Ge(rows)).Flatten(0, 1)
	minors := t.IndexSelect(-2, others).IndexSelect(-1, others).Reshape(append(t.batchShape(), n, n-1, n, n-1)...)
	signs := rows.Add(rows.T()).RemainderScalar(2).MulScalar(-2).AddScalar(1)
	return minors.Transpose(-3, -2).Det().Mul(signs)
}

// Cholesky returns the lower triangular L with L·Lᵀ = t for symmetric, positive
// definite matrices t [..., n, n], of which it reads the lower triangle.
func (t *Tensor) Cholesky() *Tensor {
	t.needSquare()
	if t.DType().isHalf() {
		return t.wide().Cholesky().To(t.DType())
	}
	data, matrices := t.Detach().Tril(0).hostMatrices()
	for i, a := range matrices {
		if _, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Lower, N: a.Rows, Stride: a.Stride, Data: a.Data}); !ok {
			t.failf("matrix %d is not positive definite", i)
		}
	}
	out := uploaded(data, t.shape(), t).To(t.DType())
	return out.finish("Cholesky", wrt(t, func(g *Tensor, s saved) *Tensor {
		upper := s[0].T()
		inner := upper.MatMul(g)
		symmetric := inner.Tril(0).Add(inner.Tril(-1).T()).MulScalar(0.5)
		return upper.solve(upper.solve(symmetric).T())
	}, out))
}
