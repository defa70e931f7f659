package distributions

import (
	"math"
	"slices"

	"github.com/strut/strut/tensor"
)

// Categorical chooses a position along the last dimension of its parameter.
type Categorical struct{ probs, logs *tensor.Tensor }

// CategoricalFromLogits takes scores [..., classes]. One of minus infinity rules its class out.
func CategoricalFromLogits(logits *tensor.Tensor) Categorical {
	logits = widened(logits)
	needFinite(logits.Detach().Amax(-1), "the largest logits of the rows")
	logs := logits.LogSoftmax(-1)
	return Categorical{logs.Exp(), logs}
}

// CategoricalFromProbs takes weights [..., classes], which need not add up to one.
func CategoricalFromProbs(probs *tensor.Tensor) Categorical {
	probs = widened(probs)
	need(probs, probs.GeScalar(0), "the probabilities must not be negative, as logits may be")
	total := probs.SumKeep(-1)
	needPositive(total, "the sums of the rows")
	probs = probs.Div(total)
	return Categorical{probs, inside(probs).Log()}
}

// Probs returns the probability of each class.
func (d Categorical) Probs() *tensor.Tensor { return d.probs }

// Mode returns the most likely class.
func (d Categorical) Mode() *tensor.Tensor { return d.probs.ArgMax(-1) }

// Sample draws classes, as Int64.
func (d Categorical) Sample(stream *tensor.Generator, shape ...int) *tensor.Tensor {
	batch, count := d.probs.Shape()[:d.probs.Rank()-1], 1
	for _, size := range shape {
		count *= size
	}
	drawn := d.probs.Detach().MultinomialWithReplacement(count, stream)
	return drawn.MoveDim(-1, 0).Reshape(slices.Concat(shape, batch)...)
}

// LogProb returns the logarithm of the probability of each of classes, which are integers.
func (d Categorical) LogProb(classes *tensor.Tensor) *tensor.Tensor {
	count := d.logs.Size(-1)
	known := classes.GeScalar(0).LogicalAnd(classes.LtScalar(float64(count)))
	need(classes, known, "the classes must be positions in the last dimension")
	shape := classes.Add(d.logs.Detach().Select(-1, 0)).Shape()
	logs := d.logs.Expand(slices.Concat(shape, []int{count})...)
	return logs.Gather(-1, classes.Expand(shape...).Unsqueeze(-1)).Squeeze(-1)
}

// Entropy returns the entropy in nats.
func (d Categorical) Entropy() *tensor.Tensor { return weighted(d.probs, d.logs).Sum(-1).Neg() }

// KL returns the Kullback-Leibler divergence of d from q: the mean under d of log(d/q).
func (d Categorical) KL(q Categorical) *tensor.Tensor {
	if d.probs.Size(-1) != q.probs.Size(-1) {
		refuse(q.probs, "needs two distributions of %d classes", d.probs.Size(-1))
	}
	terms := weighted(d.probs, d.logs).Sub(weighted(d.probs, q.logs))
	// A clamped logarithm hides that q rules a class out. One that underflowed is no such case.
	ruledOut := q.probs.EqScalar(0).LogicalAnd(q.logs.Detach().Exp().GtScalar(0))
	return terms.MaskedFill(ruledOut.LogicalAnd(d.probs.GtScalar(0)), math.Inf(1)).Sum(-1)
}
