package tensor

import (
	"slices"

	"github.com/strut/strut/internal/prim"
)

// Reduction says how a loss folds its terms.
type Reduction uint8

// The reductions. The zero value is ReduceMean.
const (
	// ReduceMean averages the terms.
	ReduceMean Reduction = iota
	// ReduceSum adds them up.
	ReduceSum
	// ReduceNone returns them as they are.
	ReduceNone
	// ReduceBatchMean divides their sum by the size of the first dimension.
	ReduceBatchMean
)

// reduced folds t, the terms of a loss.
func (t *Tensor) reduced(r Reduction) *Tensor {
	switch r {
	case ReduceMean:
		return t.Mean()
	case ReduceSum:
		return t.Sum()
	case ReduceBatchMean:
		return t.Sum().DivScalar(float64(t.atLeastVector().Size(0)))
	case ReduceNone:
	default:
		t.failf("there is no reduction %d", r)
	}
	return t
}

// lossOperands checks a prediction and its target, and widens both. The shapes must
// be equal: [n, 1] against [n] would broadcast to n² terms and train on nonsense.
func (t *Tensor) lossOperands(target *Tensor) (x, y *Tensor) {
	dtype := t.lossType(target)
	return t.To(dtype), target.To(dtype)
}

// lossType is the check of lossOperands, and returns their dtype.
func (t *Tensor) lossType(target *Tensor) DType {
	t.needFloat()
	target.needReal()
	if !slices.Equal(t.shape(), target.shape()) {
		failf([]*Tensor{t, target}, "the target needs the prediction's shape; "+
			"Reshape it, or Expand it if it is to be repeated")
	}
	return promote(t.DType(), target.DType()).computed()
}

// A pointwiseLoss has a term for each prediction and its target. Each gradient is a function of g,
// its own operand and the other one.
type pointwiseLoss struct{ term, forPrediction, forTarget pointwise }

// of adds up the terms as they are computed, unless they are to be returned.
func (l pointwiseLoss) of(t, target *Tensor, reduction Reduction, numbers ...float64) *Tensor {
	return l.wide(t, target, reduction, numbers...).asLoss(ReduceNone, t, target)
}

// wide is of, before it is rounded to 16 bits.
func (l pointwiseLoss) wide(t, target *Tensor, reduction Reduction, numbers ...float64) *Tensor {
	dtype, term := t.lossType(target), l.term.with(numbers...)
	var out *Tensor
	f := t.fold(nil)
	if reduction == ReduceNone {
		out = term.values(dtype, dtype, t, target)
	} else {
		out = term.folded(prim.Sum, dtype, f, nil, t, target)
	}
	out = term.finish(out, wrt(t, l.forPrediction.with(numbers...).rule, t, target),
		wrt(target, l.forTarget.with(numbers...).rule, target, t))
	switch reduction {
	case ReduceMean:
		out = out.DivScalar(float64(f.count))
	case ReduceBatchMean:
		out = out.DivScalar(float64(t.atLeastVector().Size(0)))
	case ReduceSum, ReduceNone:
	default:
		t.failf("there is no reduction %d", reduction)
	}
	return out
}

// symmetricLoss is a loss that stays the same if its operands change places.
func symmetricLoss(term, gradient pointwise) pointwiseLoss {
	return pointwiseLoss{term, gradient, gradient}
}

// asLoss reduces t, the terms computed from the lossOperands of prediction and target.
func (t *Tensor) asLoss(reduction Reduction, prediction, target *Tensor) *Tensor {
	loss := t.reduced(reduction)
	if promote(prediction.DType(), target.DType()) == prediction.DType() {
		return loss.narrowedLike(prediction)
	}
	return loss
}

// MSELoss returns the mean of (t - target)². Like every pointwise loss, it needs equal shapes.
func (t *Tensor) MSELoss(target *Tensor) *Tensor { return t.MSELossWith(target, ReduceMean) }

// MSELossWith is MSELoss with another reduction.
func (t *Tensor) MSELossWith(target *Tensor, reduction Reduction) *Tensor {
	return squaredError.of(t, target, reduction)
}

var squaredError = symmetricLoss(
	define("MSELoss", 2, func(x, y term) term { return x.Sub(y).Square() }),
	define("MSELossGrad", 3, func(g, x, y term) term { return x.Sub(y).MulScalar(2).Mul(g) }))

// L1Loss returns the mean of |t - target|.
func (t *Tensor) L1Loss(target *Tensor) *Tensor { return t.L1LossWith(target, ReduceMean) }

// L1LossWith is L1Loss with another reduction.
func (t *Tensor) L1LossWith(target *Tensor, reduction Reduction) *Tensor {
	return absoluteError.of(t, target, reduction)
}

var absoluteError = symmetricLoss(
	define("L1Loss", 2, func(x, y term) term { return x.Sub(y).Abs() }),
	define("L1LossGrad", 3, func(g, x, y term) term { return x.Sub(y).Map(prim.Sign).Mul(g) }))

// HuberLoss returns the mean of d²/2 where d = |t - target| is below delta, and
// delta·(d - delta/2) elsewhere. PyTorch's default delta is 1.
func (t *Tensor) HuberLoss(target *Tensor, delta float64) *Tensor {
	return t.HuberLossWith(target, delta, ReduceMean)
}

// HuberLossWith is HuberLoss with another reduction.
func (t *Tensor) HuberLossWith(target *Tensor, delta float64, reduction Reduction) *Tensor {
	if !(delta > 0) {
		t.failf("delta is %v, but must be positive", delta)
	}
	return huber.of(t, target, reduction, -delta, delta)
}

var huber = symmetricLoss(
	define("HuberLoss", 2, func(x, y, low, high term) term {
		miss := x.Sub(y)
		slope := miss.Clamp(low, high)
		return slope.Mul(miss.Sub(slope.MulScalar(0.5)))
	}).as(prim.HuberLoss),
	define("HuberLossGrad", 3, func(g, x, y, low, high term) term {
		miss := x.Sub(y)
		return miss.Le(low).Choose(low, high.Le(miss).Choose(high, miss)).Mul(g)
	}))

// KLDiv reduces target·(log(target) - t) for log-probabilities t and probabilities
// target. A target of zero adds nothing, even where t is -Inf. ReduceBatchMean gives
// the Kullback-Leibler divergence per sample.
func (t *Tensor) KLDiv(target *Tensor, reduction Reduction) *Tensor {
	return divergence.of(t, target, reduction)
}

// logRatio is log(y) - x, and zero where y is.
func logRatio(x, y term) term {
	zero := y.Eq(constant(0))
	return zero.Choose(constant(1), y).Log().Sub(zero.Choose(constant(0), x))
}

var divergence = pointwiseLoss{
	define("KLDiv", 2, func(x, y term) term { return y.Mul(logRatio(x, y)) }),
	define("KLDivGrad", 3, func(g, _, y term) term { return y.Neg().Mul(g) }),
	define("KLDivGrad", 3, func(g, y, x term) term {
		return y.Eq(constant(0)).Choose(constant(0), logRatio(x, y).AddScalar(1).Mul(g))
	}),
}

// KLDivLogTarget is KLDiv for a target of log-probabilities.
func (t *Tensor) KLDivLogTarget(target *Tensor, reduction Reduction) *Tensor {
	x, y := t.lossOperands(target)
	probability := y.Exp()
	zero := probability.EqScalar(0)
	return probability.Mul(y.MaskedFill(zero, 0).Sub(x.MaskedFill(zero, 0))).asLoss(reduction, t, target)
}

// BinaryLossOptions adjust BinaryCrossEntropyWithLogits. The zero value gives
// PyTorch's defaults.
type BinaryLossOptions struct {
	// Weight scales each term, and PosWeight the part of it that is due to the
	// positive class. Each is nil or broadcasts to the logits.
	Weight, PosWeight *Tensor
	Reduction         Reduction
}

// BinaryCrossEntropyWithLogits returns the mean cross entropy between the probabilities
// target and Sigmoid(t), without overflow for large logits.
func (t *Tensor) BinaryCrossEntropyWithLogits(target *Tensor) *Tensor {
	return t.BinaryCrossEntropyWithLogitsWith(target, BinaryLossOptions{})
}

// BinaryCrossEntropyWithLogitsWith is BinaryCrossEntropyWithLogits with options.
func (t *Tensor) BinaryCrossEntropyWithLogitsWith(target *Tensor, o BinaryLossOptions) *Tensor {
	if o.Weight == nil && o.PosWeight == nil {
		return binaryEntropy.of(t, target, o.Reduction)
	}
	weighted := func(terms, weight *Tensor) *Tensor {
		if weight == nil {
			return terms
		}
		if !broadcastsTo(weight.shape(), t.shape()) {
			failf([]*Tensor{t, weight}, "a weight does not broadcast to the logits")
		}
		return terms.Mul(weight.To(terms.DType()))
	}
	x, y := t.lossOperands(target)
	positive, negative := y.Mul(x.LogSigmoid()), y.oneMinus().Mul(x.Neg().LogSigmoid())
	return weighted(weighted(positive, o.PosWeight).Add(negative).Neg(), o.Weight).asLoss(o.Reduction, t, target)
}

var binaryEntropy = pointwiseLoss{
	define("BinaryCrossEntropyWithLogits", 2, func(x, y term) term {
		share := x.Lt(constant(0)).Choose(y, y.OneMinus())
		return share.Mul(x.Abs()).Add(logOfOnePlusDecay(x))
	}),
	// Sigmoid(x) - y would cancel where both are near one.
	define("BinaryCrossEntropyWithLogitsGrad", 3, func(g, x, y term) term {
		negative := x.Lt(constant(0))
		lesser := negative.Choose(x, x.Neg()).Sigmoid()
		return negative.Choose(lesser.Sub(y), y.OneMinus().Sub(lesser)).Mul(g)
	}),
	define("BinaryCrossEntropyWithLogitsGrad", 3, func(g, _, x term) term { return x.Neg().Mul(g) }),
}
