package linalg

import (
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// QR returns q with orthonormal columns and the upper triangular r with q·r = a, for matrices
// [..., m, n]. With k = min(m, n), Reduced gives q [..., m, k] and r [..., k, n]. The diagonal of r
// may be negative. There is a gradient only if the first k columns of a are independent.
func QR(a *tensor.Tensor, mode Mode) (q, r *tensor.Tensor) {
	x := wide(a)
	in := download(x)
	m, n, k := in.rows, in.columns, min(in.rows, in.columns)
	width := mode.columns(m, k)
	left, right := in.zeros(m, width), in.zeros(width, n)
	if k == 0 && mode == Complete {
		left = in.identities(m)
	}
	in.each(a, func(i int) bool {
		both, q, r, scales := in.at(i), left.at(i), right.at(i), make([]float64, k)
		withWork(func(work []float64, size int) { lapack64.Geqrf(both, scales, work, size) })
		for row := range m { // reflectors lie below the diagonal, and r from there on
			line, split := both.Data[row*n:][:n], min(row, k)
			copy(q.Data[row*width:], line[:split])
			if row < k {
				copy(r.Data[row*n+split:], line[split:])
			}
		}
		withWork(func(work []float64, size int) { lapack64.Orgqr(q, scales, work, size) })
		return true
	})
	q, r = left.matrices(x), right.matrices(x)
	op.Op{Name: "QR", Inputs: op.List(x), Saved: op.List(q, r), Gradients: qrGradient}.Finish(q, r)
	return q.To(a.DType()), r.To(a.DType())
}

// qrGradient takes a wide matrix as [x y], where x = q·square decides q, and y = q·rest.
func qrGradient(grads, saved []*tensor.Tensor) []*tensor.Tensor {
	k := min(saved[0].Size(-2), saved[1].Size(-1))
	q, gq := saved[0].Narrow(-1, 0, k), firstColumns(orZeros(grads[0], saved[0]), k)
	split := func(r *tensor.Tensor) (square, rest *tensor.Tensor) {
		r = r.Narrow(-2, 0, k)
		return r.Narrow(-1, 0, k), r.Slice(-1, k, tensor.End)
	}
	square, rest := split(saved[1])
	gSquare, gRest := split(orZeros(grads[1], saved[1]))
	gq = gq.Add(q.MatMul(rest.MatMul(gRest.T())))

	inner := gSquare.MatMul(square.T()).Sub(q.T().MatMul(gq))
	symmetric := inner.Triu(0).Add(inner.Triu(1).T())
	gx := SolveTriangular(square, gq.Add(q.MatMul(symmetric)).T(), Upper).T()
	return op.List(tensor.Cat(-1, gx, q.MatMul(gRest)))
}
