package linalg

import (
	"math"
	"slices"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// MatrixExp returns I + a + a²/2 + a³/6 + … for matrices [..., n, n]. It is made of matrix products
// in float64, on a's device.
func MatrixExp(a *tensor.Tensor) *tensor.Tensor {
	if needSquare(a); a.Numel() == 0 {
		return a.Clone()
	}
	// The series is summed for a/2ˢ, whose norm is at most 1, and the sum is squared s times.
	x := wide(a)
	norms := x.Detach().Abs().SumKeep(-2).AmaxKeep(-1)
	squarings := norms.ClampMin(1).Log2().Ceil()
	most := squarings.Amax().Item()
	if math.IsNaN(most - most) {
		download(a) // names the matrix
		op.Refusef(a, "the norm of a matrix overflows")
	}
	power := series(x.Div(x.Factory().Full(2).Pow(squarings)))
	for done := range int(most) {
		if square := power.MatMul(power); squarings.Numel() == 1 {
			power = square
		} else {
			power = tensor.Where(squarings.GtScalar(float64(done)), square, power)
		}
	}
	return power.To(a.DType())
}

// series sums 20 terms, which leaves less than float64's rounding for a norm up to 1. It takes
// them four at a time, as a polynomial in a⁴, and so needs 7 products.
func series(a *tensor.Tensor) *tensor.Tensor {
	const terms = 20
	square := a.MatMul(a)
	identity, fourth := a.Factory().Eye(a.Size(-1)).Expand(a.Shape()...), square.MatMul(square)
	powers := tensor.Stack(0, identity, a, square, square.MatMul(a)).Flatten(1, -1)
	shares := make([]float64, terms)
	for k := range shares {
		shares[k] = 1 / math.Gamma(float64(k+1))
	}
	fours := tensor.FromSlice(shares, -1, 4).ToDevice(a.Device()).MarkedLike(a).MatMul(powers)
	coefficients := fours.Unflatten(1, a.Shape()...).Unbind(0)
	sum := coefficients[len(coefficients)-1]
	for _, coefficient := range slices.Backward(coefficients[:len(coefficients)-1]) {
		sum = sum.MatMul(fourth).AddInPlace(coefficient)
	}
	return sum
}
