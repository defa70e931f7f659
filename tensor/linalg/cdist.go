package linalg

import (
	"github.com/strut/strut/internal/formula"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// CDist returns the distances [..., p, r] from each row of a [..., p, m] to each row of
// b [..., r, m], in the vector norm of an order from 0 to +Inf. The leading dimensions broadcast.
// Where a distance is zero, so is its gradient.
//
// Euclidean distances between more than 25 rows come from a matrix product in float64. They are
// exact to about 1e-8 of the rows' length. Otherwise a backward pass keeps all differences, unless
// the order is 1.
func CDist(a, b *tensor.Tensor, order float64) *tensor.Tensor {
	const fewRows, differencesAtATime = 25, 1 << 17
	needMatrices(a)
	needMatrices(b)
	if a.Size(-1) != b.Size(-1) || a.DType() != b.DType() {
		op.Failf(op.List(a, b), "needs rows of one length and dtype")
	}
	if !(order >= 0) {
		op.Failf(op.List(a, b), "the order %v is negative", order)
	}
	if a.Size(-1) == 0 || order == 2 && max(a.Size(-2), b.Size(-2)) > fewRows {
		return euclidean(a, b)
	}
	a, b = a.Contiguous(), b.Contiguous() // each row is read many times
	var blocks []*tensor.Tensor
	for _, rows := range a.Split(-2, max(differencesAtATime/max(b.Numel(), 1), 1)) {
		blocks = append(blocks, distances(rows.Unsqueeze(-2), b.Unsqueeze(-3), order))
	}
	return tensor.Cat(-2, blocks...)
}

func distances(a, b *tensor.Tensor, order float64) *tensor.Tensor {
	if order == 1 {
		return op.Sum(separation, a, b).To(a.DType())
	}
	return a.Sub(b).VectorNorm(order, -1)
}

var (
	separation = formula.Pair{
		Name:     "Separation",
		Value:    formula.New(2, func(a, b formula.Term) formula.Term { return a.Sub(b).Abs() }),
		ForFirst: separationGradient, ForSecond: separationGradient, OfDifference: true,
	}
	separationGradient = formula.New(3, func(g, own, other formula.Term) formula.Term {
		return g.Mul(own.Sub(other).Map(prim.Sign))
	})
)

// euclidean gets |x|² - 2x·y + |y|² as the product of the rows [-2x |x|² 1] and [y 1 |y|²].
func euclidean(a, b *tensor.Tensor) *tensor.Tensor {
	dtype := a.DType()
	a, b = wide(a), wide(b)
	aa, bb := a.Square().SumKeep(-1), b.Square().SumKeep(-1)
	squares := tensor.Cat(-1, a.MulScalar(-2), aa, aa.OnesLike()).
		MatMul(tensor.Cat(-1, b, bb.OnesLike(), bb).T())
	if dtype != tensor.Float64 {
		squares = squares.To(tensor.Float32)
	}
	return op.Map(root, squares, squares).To(dtype)
}

// root takes one tensor twice. It is flat where rounding has left a square at or below zero.
var root = formula.Pair{
	Name:  "Root",
	Value: formula.New(1, func(x formula.Term) formula.Term { return x.Map(prim.ReLU).Sqrt() }),
	ForFirst: formula.New(2, func(g, x formula.Term) formula.Term {
		zero := formula.Constant(0)
		flat := x.Le(zero)
		return flat.Choose(zero, g.MulScalar(0.5).Div(flat.Choose(formula.Constant(1), x).Sqrt()))
	}),
}
