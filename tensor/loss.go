package tensor

import "slices"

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
	t.needFloat()
	if !slices.Equal(t.shape(), target.shape()) {
		failf([]*Tensor{t, target}, "the target needs the prediction's shape; "+
			"Reshape it, or Expand it if it is to be repeated")
	}
	dtype := promote(t.DType(), target.DType())
	return t.To(dtype).wide(), target.To(dtype).wide()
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
	x, y := t.lossOperands(target)
	return x.Sub(y).Square().asLoss(reduction, t, target)
}

// L1Loss returns the mean of |t - target|.
func (t *Tensor) L1Loss(target *Tensor) *Tensor { return t.L1LossWith(target, ReduceMean) }

// L1LossWith is L1Loss with another reduction.
func (t *Tensor) L1LossWith(target *Tensor, reduction Reduction) *Tensor {
	x, y := t.lossOperands(target)
	return x.Sub(y).Abs().asLoss(reduction, t, target)
}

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
	x, y := t.lossOperands(target)
	miss := x.Sub(y)
	slope := Where(miss.Abs().LtScalar(delta), miss, miss.Detach().Clamp(-delta, delta))
	return slope.Mul(miss.Sub(slope.MulScalar(0.5))).asLoss(reduction, t, target)
}

// KLDiv reduces target·(log(target) - t) for log-probabilities t and probabilities
// target. A target of zero adds nothing, even where t is -Inf. ReduceBatchMean gives
// the Kullback-Leibler divergence per sample.
func (t *Tensor) KLDiv(target *Tensor, reduction Reduction) *Tensor {
	x, y := t.lossOperands(target)
	zero := y.EqScalar(0)
	return y.Mul(y.MaskedFill(zero, 1).Log().Sub(x.MaskedFill(zero, 0))).asLoss(reduction, t, target)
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
