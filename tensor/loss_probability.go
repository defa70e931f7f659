package tensor

import "github.com/strut/strut/internal/prim"

// BinaryCrossEntropy returns the mean cross entropy between the probabilities target and t. Each
// logarithm is at least -100. It waits for the device, to check that both lie from 0 to 1.
// BinaryCrossEntropyWithLogits is more precise than this after a Sigmoid.
func (t *Tensor) BinaryCrossEntropy(target *Tensor) *Tensor {
	return t.BinaryCrossEntropyWith(target, BinaryLossOptions{})
}

// BinaryCrossEntropyWith is BinaryCrossEntropy with options other than PosWeight.
func (t *Tensor) BinaryCrossEntropyWith(target *Tensor, o BinaryLossOptions) *Tensor {
	x, y := t.lossOperands(target)
	switch {
	case o.PosWeight != nil:
		t.failf("PosWeight is for BinaryCrossEntropyWithLogits")
	case o.Weight != nil && !broadcastsTo(o.Weight.shape(), t.shape()):
		failf([]*Tensor{t, o.Weight}, "the weight does not broadcast to the prediction")
	case !x.areProbabilities():
		t.failf("needs probabilities from 0 to 1; for logits call BinaryCrossEntropyWithLogits")
	case !y.areProbabilities():
		target.failf("the target needs probabilities from 0 to 1")
	}
	if o.Weight == nil {
		return probabilityEntropy.of(t, target, o.Reduction)
	}
	terms := probabilityEntropy.of(x, y, ReduceNone)
	return terms.Mul(o.Weight.To(terms.DType())).asLoss(o.Reduction, t, target)
}

// boundedLogs returns log(x) and log(1 - x), each at least -100.
func boundedLogs(x term) (positive, negative term) {
	least := constant(-100)
	return x.Log().With(prim.Maximum, least), x.Neg().Log1p().With(prim.Maximum, least)
}

var probabilityEntropy = pointwiseLoss{
	define("BinaryCrossEntropy", 2, func(x, y term) term {
		positive, negative := boundedLogs(x)
		return y.AddScalar(-1).Mul(negative).Sub(y.Mul(positive))
	}),
	// The derivative of the bounded logarithms would be zero at 0 and 1, where the loss is largest.
	define("BinaryCrossEntropyGrad", 3, func(g, x, y term) term {
		return g.Mul(x.Sub(y)).Div(x.Mul(x.OneMinus()).With(prim.Maximum, constant(1e-12)))
	}),
	define("BinaryCrossEntropyGrad", 3, func(g, _, x term) term {
		positive, negative := boundedLogs(x)
		return g.Mul(negative.Sub(positive))
	}),
}

func (t *Tensor) areProbabilities() bool {
	return t.Numel() == 0 || t.Detach().Amin().Item() >= 0 && t.Detach().Amax().Item() <= 1
}

// SmoothL1Loss is HuberLoss divided by its delta, here called beta, which may be 0 for L1Loss.
// PyTorch's default is 1.
func (t *Tensor) SmoothL1Loss(target *Tensor, beta float64) *Tensor {
	return t.SmoothL1LossWith(target, beta, ReduceMean)
}

// SmoothL1LossWith is SmoothL1Loss with another reduction.
func (t *Tensor) SmoothL1LossWith(target *Tensor, beta float64, reduction Reduction) *Tensor {
	switch {
	case beta == 0:
		return t.L1LossWith(target, reduction)
	case !(beta > 0):
		t.failf("beta is %v, but must be 0 or more", beta)
	case beta == 1:
		return t.HuberLossWith(target, beta, reduction)
	}
	return huber.wide(t, target, reduction, -beta, beta).DivScalar(beta).asLoss(ReduceNone, t, target)
}

// Apply folds the terms of a loss of your own as r says.
func (r Reduction) Apply(terms *Tensor) *Tensor { return terms.reduced(r) }
