package distributions

import (
	"math"

	"github.com/strut/strut/tensor"
)

var logRootTwoPi = math.Log(2*math.Pi) / 2

// Normal is the Gaussian distribution of each element by itself.
type Normal struct{ mean, std *tensor.Tensor }

// NewNormal takes the standard deviation, not the variance or its logarithm.
func NewNormal(mean, std *tensor.Tensor) Normal {
	mean, std = broadcast(mean, std)
	needFinite(mean, "the means")
	needPositive(std, "the standard deviations")
	return Normal{mean, std}
}

// Mean returns the expected value.
func (d Normal) Mean() *tensor.Tensor { return d.mean }

// Variance returns the square of the standard deviation.
func (d Normal) Variance() *tensor.Tensor { return d.std.Square() }

// Sample draws values without a history.
func (d Normal) Sample(stream *tensor.Generator, shape ...int) *tensor.Tensor {
	return d.RSample(stream, shape...).Detach()
}

// RSample draws values through which gradients reach the parameters.
func (d Normal) RSample(stream *tensor.Generator, shape ...int) *tensor.Tensor {
	f, shape := drawing(d.mean, stream, shape)
	return f.Randn(shape...).Mul(d.std).Add(d.mean)
}

// LogProb returns the logarithm of the density at x.
func (d Normal) LogProb(x *tensor.Tensor) *tensor.Tensor {
	need(x, x.IsNaN().LogicalNot(), "the values must be numbers")
	return x.Sub(d.mean).Div(d.std).Square().MulScalar(-0.5).Sub(d.std.Log()).SubScalar(logRootTwoPi)
}

// Entropy returns the entropy in nats.
func (d Normal) Entropy() *tensor.Tensor { return d.std.Log().AddScalar(0.5 + logRootTwoPi) }

// KL returns the Kullback-Leibler divergence of d from q: the mean under d of log(d/q).
func (d Normal) KL(q Normal) *tensor.Tensor {
	ratio, shift := d.std.Div(q.std), d.mean.Sub(q.mean).Div(q.std)
	return ratio.Square().Add(shift.Square()).SubScalar(1).DivScalar(2).Sub(ratio.Log())
}
