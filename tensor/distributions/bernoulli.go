package distributions

import "github.com/strut/strut/tensor"

// Bernoulli is 1 or 0 in each element by itself.
type Bernoulli struct {
	sides Categorical // with the classes 0 and 1
}

// BernoulliFromLogits takes the logarithm of the odds of a 1.
func BernoulliFromLogits(logits *tensor.Tensor) Bernoulli {
	logits = widened(logits)
	need(logits, logits.IsNaN().LogicalNot(), "the logits must be numbers")
	logs := tensor.Stack(-1, logits.Neg(), logits).LogSigmoid()
	return Bernoulli{Categorical{logs.Exp(), logs}}
}

// BernoulliFromProbs takes the probability of a 1.
func BernoulliFromProbs(probs *tensor.Tensor) Bernoulli {
	probs = widened(probs)
	needFraction(probs, "the probabilities")
	kept := inside(probs)
	logs := tensor.Stack(-1, kept.Neg().Log1p(), kept.Log())
	return Bernoulli{Categorical{tensor.Stack(-1, probs.Neg().AddScalar(1), probs), logs}}
}

// Mean returns the probability of a 1.
func (d Bernoulli) Mean() *tensor.Tensor { return d.sides.probs.Select(-1, 1) }

// Variance returns the product of the two probabilities.
func (d Bernoulli) Variance() *tensor.Tensor { return d.Mean().Mul(d.sides.probs.Select(-1, 0)) }

// Sample draws zeros and ones, in the parameter's dtype.
func (d Bernoulli) Sample(stream *tensor.Generator, shape ...int) *tensor.Tensor {
	_, shape = drawing(d.Mean(), stream, shape)
	return d.Mean().Detach().Expand(shape...).Bernoulli(stream)
}

// LogProb returns the logarithm of the probability of x. A value between 0 and 1, such as a
// pixel's, counts for each side in proportion.
func (d Bernoulli) LogProb(x *tensor.Tensor) *tensor.Tensor {
	x = x.To(d.sides.logs.DType())
	needFraction(x, "the values")
	sides := d.sides.logs.Unbind(-1)
	return weighted(x.Neg().AddScalar(1), sides[0]).Add(weighted(x, sides[1]))
}

// Entropy returns the entropy in nats.
func (d Bernoulli) Entropy() *tensor.Tensor { return d.sides.Entropy() }

// KL returns the Kullback-Leibler divergence of d from q: the mean under d of log(d/q).
func (d Bernoulli) KL(q Bernoulli) *tensor.Tensor { return d.sides.KL(q.sides) }
