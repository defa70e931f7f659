package losses

import (
	"cmp"

	"github.com/strut/strut/internal/formula"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// MarginRanking reduces max(0, margin - target·(a - b)): a target of 1 asks for a above b, and -1
// for the reverse. All three have one shape. PyTorch's default margin is 0.
func MarginRanking(
	a, b, target *tensor.Tensor, margin float64, reduction tensor.Reduction,
) *tensor.Tensor {
	needAlike(a, b, "second input")
	needAlike(a, target, "target")
	gap := op.Map(formula.Difference, a, b)
	return reduced(op.Map(signedHinge.With(margin), gap, target), reduction, a)
}

// HingeEmbedding reduces the distance where the target is 1, and max(0, margin - distance) where it
// is -1. PyTorch's default margin is 1. It waits for the device, to check the target.
func HingeEmbedding(
	distance, target *tensor.Tensor, margin float64, reduction tensor.Reduction,
) *tensor.Tensor {
	x, sign := alike(distance, target, "target")
	needSigns(sign)
	apart := x.Neg().AddScalar(margin).ClampMin(0)
	return reduced(tensor.Where(sign.GtScalar(0), x, apart), reduction, distance)
}

// CosineEmbedding reduces 1 - cos(a, b) where the target is 1, and max(0, cos(a, b) - margin) where
// it is -1. The inputs are [batch, width] or [width], and the target lacks the width. PyTorch's
// default margin is 0. It waits for the device, to check the target.
func CosineEmbedding(
	a, b, target *tensor.Tensor, margin float64, reduction tensor.Reduction,
) *tensor.Tensor {
	x, y := alike(a, b, "second input")
	if x.Rank() != 1 && x.Rank() != 2 {
		op.Failf([]*tensor.Tensor{a, b}, "needs inputs [batch, width] or [width]")
	}
	needShape(target, "target", x.Shape()[:x.Rank()-1], a)
	needSigns(target)
	length := func(v *tensor.Tensor) *tensor.Tensor {
		return op.Sum(squares, v, v).AddScalar(1e-12).Sqrt()
	}
	cosine := op.Sum(products, x, y).Div(length(x).Mul(length(y)))
	together, apart := cosine.Neg().AddScalar(1), cosine.SubScalar(margin).ClampMin(0)
	return reduced(tensor.Where(target.GtScalar(0), together, apart), reduction, a)
}

// TripletOptions adjust TripletMargin. The zero value gives PyTorch's defaults.
type TripletOptions struct {
	Margin float64 // 0 means 1
	// Order and Eps are those of Tensor.PairwiseDistance; 0 means 2 and 1e-6.
	Order, Eps float64
	// Distance, unless it is nil, takes the place of PairwiseDistance.
	Distance func(a, b *tensor.Tensor) *tensor.Tensor
	// Swap measures from the positive to the negative instead, where those are closer.
	Swap      bool
	Reduction tensor.Reduction
}

// TripletMargin reduces max(0, margin + d(anchor, positive) - d(anchor, negative)) for three
// tensors [..., width] of one shape.
func TripletMargin(anchor, positive, negative *tensor.Tensor, o TripletOptions) *tensor.Tensor {
	x, near := alike(anchor, positive, "positive")
	_, far := alike(x, negative, "negative")
	distance := o.Distance
	switch {
	case !(o.Margin >= 0):
		op.Failf(nil, "the margin %v must be positive", o.Margin)
	case distance != nil && (o.Order != 0 || o.Eps != 0):
		op.Failf(nil, "Order and Eps have no effect beside a Distance")
	case distance == nil:
		distance = func(a, b *tensor.Tensor) *tensor.Tensor {
			return a.PairwiseDistance(b, cmp.Or(o.Order, 2), cmp.Or(o.Eps, 1e-6))
		}
	}
	toFar := distance(x, far)
	if o.Swap {
		toFar = toFar.Minimum(distance(near, far))
	}
	terms := distance(x, near).AddScalar(cmp.Or(o.Margin, 1)).Sub(toFar).ClampMin(0)
	return reduced(terms, o.Reduction, anchor)
}
