package distributions

import (
	"slices"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/linalg"
)

// MultivariateNormal is the Gaussian distribution of vectors along the last dimension.
type MultivariateNormal struct {
	mean  *tensor.Tensor // [batch..., n]
	scale *tensor.Tensor // [..., n, n], lower triangular; it keeps its own batch, which may be none
}

// NewMultivariateNormal takes means [..., n] and symmetric, positive definite matrices [..., n, n].
func NewMultivariateNormal(mean, covariance *tensor.Tensor) MultivariateNormal {
	covariance = widened(covariance)
	scale := covariance.Cholesky()
	values := covariance.Detach()
	asymmetry := values.Sub(values.Transpose(-1, -2)).Abs()
	if asymmetry.Gt(values.Abs().AmaxKeep(-1, -2).MulScalar(1e-4)).Any().Item() != 0 {
		refuse(covariance, "the covariance is not symmetric")
	}
	return MultivariateNormalFromScale(mean, scale)
}

// MultivariateNormalFromScale takes the Cholesky factor of the covariance: lower triangular, with a
// positive diagonal. That is the form to train, since any such matrix is valid.
func MultivariateNormalFromScale(mean, scale *tensor.Tensor) MultivariateNormal {
	if n := mean.Size(-1); scale.Size(-1) != n || scale.Size(-2) != n {
		refuse(scale, "means of %d elements need matrices of %d by %d", n, n, n)
	}
	needFinite(mean, "the means")
	needFinite(scale, "the elements of the scale")
	need(scale, scale.Triu(1).EqScalar(0), "the elements above the scale's diagonal must be 0")
	mean, diagonal := broadcast(mean, scale.Diagonal(0, -2, -1))
	needPositive(diagonal, "the elements of the scale's diagonal")
	return MultivariateNormal{mean, scale.To(mean.DType()).Tril(0)}
}

// Mean returns the expected vector.
func (d MultivariateNormal) Mean() *tensor.Tensor { return d.mean }

// Variance returns the diagonal of the covariance.
func (d MultivariateNormal) Variance() *tensor.Tensor {
	return d.scale.Square().Sum(-1).Expand(d.mean.Shape()...)
}

// Sample draws vectors without a history.
func (d MultivariateNormal) Sample(stream *tensor.Generator, shape ...int) *tensor.Tensor {
	return d.RSample(stream, shape...).Detach()
}

// RSample draws vectors through which gradients reach the parameters.
func (d MultivariateNormal) RSample(stream *tensor.Generator, shape ...int) *tensor.Tensor {
	f, shape := drawing(d.mean, stream, shape)
	return f.Randn(shape...).Unsqueeze(-2).MatMul(d.scale.Transpose(-1, -2)).Squeeze(-2).Add(d.mean)
}

// logVolume returns half the logarithm of the covariance's determinant.
func (d MultivariateNormal) logVolume() *tensor.Tensor {
	return d.scale.Diagonal(0, -2, -1).Log().Sum(-1)
}

// squaredLength returns the sum of the squares of scale⁻¹ · columns.
func (d MultivariateNormal) squaredLength(columns *tensor.Tensor) *tensor.Tensor {
	columns = columns.To(d.scale.DType())
	return linalg.SolveTriangular(d.scale, columns, linalg.Lower).Square().Sum(-1, -2)
}

// LogProb returns the logarithm of the density at the vectors x.
func (d MultivariateNormal) LogProb(x *tensor.Tensor) *tensor.Tensor {
	n := d.mean.Size(-1)
	if x.Size(-1) != n {
		refuse(x, "needs vectors of %d elements", n)
	}
	distance := d.squaredLength(x.Sub(d.mean).Unsqueeze(-1))
	return distance.MulScalar(-0.5).Sub(d.logVolume()).SubScalar(float64(n) * logRootTwoPi)
}

// Entropy returns the entropy in nats.
func (d MultivariateNormal) Entropy() *tensor.Tensor {
	batch := slices.Delete(d.mean.Shape(), d.mean.Rank()-1, d.mean.Rank())
	return d.logVolume().AddScalar(float64(d.mean.Size(-1)) * (0.5 + logRootTwoPi)).Expand(batch...)
}

// KL returns the Kullback-Leibler divergence of d from q: the mean under d of log(d/q).
func (d MultivariateNormal) KL(q MultivariateNormal) *tensor.Tensor {
	squares := q.squaredLength(d.scale).Add(q.squaredLength(d.mean.Sub(q.mean).Unsqueeze(-1)))
	return squares.SubScalar(float64(d.mean.Size(-1))).DivScalar(2).Add(q.logVolume().Sub(d.logVolume()))
}
