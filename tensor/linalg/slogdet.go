package linalg

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// SLogDet returns the sign [...] of the determinant of each matrix in a [..., n, n], and the
// logarithm of its magnitude, which does not overflow. A singular matrix gives 0 and -Inf, and its
// gradient is refused.
func SLogDet(a *tensor.Tensor) (sign, logAbs *tensor.Tensor) {
	needSquare(a)
	x := wide(a)
	in := download(x)
	signs, logs := in.identities(1), in.zeros(1, 1)
	in.each(a, func(i int) bool {
		logs.data[i], signs.data[i] = mat.LogDet(mat.NewDense(in.rows, in.rows, in.at(i).Data))
		if math.IsInf(logs.data[i], -1) {
			signs.data[i] = 0
		}
		return true
	})
	logAbs = logs.numbers(x)
	op.Op{
		Name: "SLogDet", Inputs: op.List(x), Saved: op.List(x),
		Gradients: func(grads, saved []*tensor.Tensor) []*tensor.Tensor {
			return op.List(saved[0].Inverse().T().Mul(grads[0].Unsqueeze(-1).Unsqueeze(-1)))
		},
	}.Finish(logAbs)
	return signs.numbers(x).To(a.DType()), logAbs.To(a.DType())
}
