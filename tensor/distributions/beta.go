package distributions

import (
	"github.com/strut/strut/tensor"
)

// Beta has a density between 0 and 1 in proportion to x^(alpha-1) · (1-x)^(beta-1).
type Beta struct{ alpha, beta *tensor.Tensor }

// NewBeta takes what PyTorch calls concentration1 and concentration0.
func NewBeta(alpha, beta *tensor.Tensor) Beta {
	alpha, beta = broadcast(alpha, beta)
	needPositive(alpha, "the alphas")
	needPositive(beta, "the betas")
	return Beta{alpha, beta}
}

func (d Beta) total() *tensor.Tensor { return d.alpha.Add(d.beta) }

// Mean returns the expected value.
func (d Beta) Mean() *tensor.Tensor { return d.alpha.Div(d.total()) }

// Variance returns the expected square of the distance from the mean.
func (d Beta) Variance() *tensor.Tensor {
	return d.Mean().Mul(d.beta.Div(d.total())).Div(d.total().AddScalar(1))
}

// logArea returns the logarithm of the beta function, which the density is divided by.
func (d Beta) logArea() *tensor.Tensor {
	return d.alpha.Lgamma().Add(d.beta.Lgamma()).Sub(d.total().Lgamma())
}

// LogProb returns the logarithm of the density at x.
func (d Beta) LogProb(x *tensor.Tensor) *tensor.Tensor {
	needFraction(x, "the values")
	ofAlpha := weighted(d.alpha.SubScalar(1), x.Log())
	return ofAlpha.Add(weighted(d.beta.SubScalar(1), x.Neg().Log1p())).Sub(d.logArea())
}

// Entropy returns the entropy in nats.
func (d Beta) Entropy() *tensor.Tensor { return d.crossEntropy(d) }

// KL returns the Kullback-Leibler divergence of d from q: the mean under d of log(d/q).
func (d Beta) KL(q Beta) *tensor.Tensor { return d.crossEntropy(q).Sub(d.Entropy()) }

// crossEntropy returns the mean under d of -log q.
func (d Beta) crossEntropy(q Beta) *tensor.Tensor {
	ofTotal := d.total().Digamma()
	meanLog, meanLogOfRest := d.alpha.Digamma().Sub(ofTotal), d.beta.Digamma().Sub(ofTotal)
	return q.logArea().Sub(q.alpha.SubScalar(1).Mul(meanLog)).Sub(q.beta.SubScalar(1).Mul(meanLogOfRest))
}
