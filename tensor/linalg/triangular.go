package linalg

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// A Triangle says which part of a matrix is read: Lower or Upper, and perhaps |UnitDiagonal.
type Triangle uint8

// The triangles. UnitDiagonal takes the diagonal to be ones, whatever it holds.
const (
	Lower Triangle = iota
	Upper
	UnitDiagonal
)

// of returns a with zeros wherever it is not read.
func (triangle Triangle) of(a *tensor.Tensor) *tensor.Tensor {
	skipped := int(triangle / UnitDiagonal)
	if triangle&Upper != 0 {
		return a.Triu(skipped)
	}
	return a.Tril(-skipped)
}

// SolveTriangular returns the x with a·x = b, for triangular matrices a [..., n, n] and
// b [..., n, k], whose leading dimensions broadcast. A zero on the diagonal is refused.
// For x·a = b, solve with a.T(), b.T() and the other triangle, and transpose the result.
func SolveTriangular(a, b *tensor.Tensor, triangle Triangle) *tensor.Tensor {
	needSquare(a)
	needRightHandSide(a, b)
	if triangle > Upper|UnitDiagonal {
		op.Refusef(a, "there is no triangle %d", triangle)
	}
	if extra := b.Rank() - a.Rank(); extra > 0 {
		// As more columns, these sides share one gradient of a, and need not have one each.
		sides := b.Flatten(0, extra-1).MoveDim(0, -1)
		x := SolveTriangular(a, sides.Flatten(-2, -1), triangle)
		x = x.Unflatten(-1, b.Size(-1), sides.Size(-1)).MoveDim(-1, 0)
		return x.Contiguous().Unflatten(0, b.Shape()[:extra]...)
	}
	dtype := a.DType()
	a, b = wide(a), wide(b)
	factors := download(triangle.of(a.Detach()))
	form := blas64.Triangular{
		Uplo: blas.Lower, Diag: blas.NonUnit, N: factors.rows, Stride: factors.rows,
	}
	if triangle&Upper != 0 {
		form.Uplo = blas.Upper
	}
	if triangle&UnitDiagonal != 0 {
		form.Diag = blas.Unit
	} else if i := slices.Index(tensor.ToSlice[float64](a.Diagonal(0, -2, -1)), 0); i >= 0 {
		op.Refusef(a, "matrix %d is singular: element %d of its diagonal is zero", i/form.N, i%form.N)
	}

	// Broadcasting the numbers of the matrices tells which one each right-hand side meets.
	integers := tensor.Factory{DType: tensor.Int64}
	numbers := integers.Arange(0, float64(factors.count), 1).Reshape(factors.leading...).
		Add(integers.Zeros(b.Shape()[:b.Rank()-2]...))
	which := tensor.ToSlice[int](numbers)
	sides := download(b.Detach().Expand(append(numbers.Shape(), -1, -1)...))
	sides.each(a, func(i int) bool {
		factor := form
		factor.Data = factors.at(which[i]).Data
		blas64.Trsm(blas.Left, blas.NoTrans, 1, factor, sides.at(i))
		return true
	})
	x := sides.matrices(a, b)
	op.Op{
		Name: "SolveTriangular", Inputs: op.List(a, b), Saved: op.List(a, x),
		Attributes: []core.Attribute{{Name: "triangle", Ints: []int{int(triangle)}}},
		Gradients: func(grads, saved []*tensor.Tensor) []*tensor.Tensor {
			gb := SolveTriangular(saved[0].T(), grads[0], triangle^Upper)
			return op.List(triangle.of(gb.MatMul(saved[1].T()).Neg()), gb)
		},
	}.Finish(x)
	return x.To(dtype)
}

func needRightHandSide(a, b *tensor.Tensor) {
	if b.Rank() < 2 {
		op.Failf(op.List(a, b), "the right-hand side must be a matrix; Unsqueeze(-1) a vector")
	}
	if b.Size(-2) != a.Size(-2) || b.DType() != a.DType() {
		op.Failf(op.List(a, b), "the right-hand side needs %d rows and the matrix's dtype", a.Size(-2))
	}
	for dim := -3; dim >= -min(a.Rank(), b.Rank()); dim-- {
		if a.Size(dim) != b.Size(dim) && a.Size(dim) != 1 && b.Size(dim) != 1 {
			op.Failf(op.List(a, b), "the leading dimensions do not broadcast")
		}
	}
}
