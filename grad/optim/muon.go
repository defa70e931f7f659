package optim

import (
	"errors"
	"math"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewMuon returns Muon, which steps a matrix along the orthogonal matrix nearest to its momentum.
// A convolution's weight counts as a matrix with a row for each output channel. Vectors, such as
// biases, take AdamW's step at the same rate, and so does a [Group] with [ByAdamW], which is the
// usual choice for embeddings and the last layer.
//
// It takes WeightDecay (0.1), Momentum (0.95), NoNesterov, Iterations (5) and MatchAdamW, and
// for AdamW's part Betas and Eps.
func NewMuon(model module.Module, rate float64, opts ...Option) *Optimizer {
	defaults := muonRule{adamW: adamRule{moments: adamDefaults}, momentum: 0.95, iterations: 5}
	defaults.adamW.weightDecay, defaults.adamW.decoupled = 0.1, true
	return newOptimizer(adaptive("Muon", defaults), model, rate, opts)
}

var (
	byAdamW    = newSetting[bool]("ByAdamW")
	matchAdamW = newSetting[bool]("MatchAdamW")
	noNesterov = newSetting[bool]("NoNesterov")
	iterations = newSetting[int]("Iterations")
)

// ByAdamW makes Muon step the matrices of a [Group] as AdamW would.
func ByAdamW() Option { return byAdamW.option(true) }

// MatchAdamW scales Muon's steps to the usual size of AdamW's, so that one rate suits both.
func MatchAdamW() Option { return matchAdamW.option(true) }

// NoNesterov keeps Muon from looking ahead along its momentum.
func NoNesterov() Option { return noNesterov.option(true) }

// Iterations is how often Muon refines its orthogonal matrix, or the most updates in one step
// of LBFGS.
func Iterations(n int) Option { return iterations.option(n) }

type muonRule struct {
	adamW                           adamRule
	momentum                        float64
	iterations                      int
	byAdamW, matchAdamW, noNesterov bool
}

func (r *muonRule) options() []destination {
	return append(r.adamW.moments.options(),
		momentum.into(&r.momentum), noNesterov.into(&r.noNesterov), iterations.into(&r.iterations),
		matchAdamW.into(&r.matchAdamW), byAdamW.into(&r.byAdamW))
}

func (r *muonRule) check() error {
	if r.momentum >= 1 {
		return errors.New("the Momentum must be below 1")
	}
	return r.adamW.check()
}

func (r *muonRule) slots(shape []int) []slot {
	if r.byAdamW || len(shape) < 2 {
		return r.adamW.slots(shape)
	}
	return slotsLike(shape, "momentum_buffer")
}

func (r muonRule) withMomentum(v float64) (rule, bool) {
	r.momentum, r.adamW.betas[0] = v, v
	return &r, true
}

func (r *muonRule) update(u update) {
	if r.byAdamW || u.value.Rank() < 2 {
		r.adamW.update(u)
		return
	}
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		direction := blend(slots[0], g, r.momentum)
		if !r.noNesterov {
			direction = blend(g.Clone(), direction, 1-r.momentum)
		}
		var matrix *tensor.Tensor
		// In full precision even if Step is called inside Autocast. The function returns no error.
		_ = grad.Autocast(tensor.Float32, func(in ...*tensor.Tensor) error {
			matrix = orthogonalized(in[0], r.iterations)
			return nil
		}, direction.Flatten(1, -1))
		rows, columns := float64(matrix.Size(0)), float64(matrix.Size(1))
		scale := math.Sqrt(max(1, rows/columns))
		if r.matchAdamW {
			scale = 0.2 * math.Sqrt(max(rows, columns))
		}
		value.MulScalarInPlace(1 - u.rate*r.adamW.weightDecay)
		value.SubInPlace(matrix.Reshape(value.Shape()...).MulScalar(u.rate * scale))
	})
}

// orthogonalized brings the singular values of x near 1 by Newton and Schulz's iteration, with
// the coefficients of Jordan and others (2024).
func orthogonalized(x *tensor.Tensor, iterations int) *tensor.Tensor {
	if x.Size(0) > x.Size(1) { // so that the square matrices are the smaller ones
		return orthogonalized(x.Transpose(0, 1), iterations).Transpose(0, 1)
	}
	const a, b, c = 3.4445, -4.7750, 2.0315
	x = x.Div(x.Square().Sum().Sqrt().ClampMin(1e-7))
	for range iterations {
		gram := x.MatMul(x.Transpose(0, 1))
		polynomial := gram.MatMul(gram).MulScalarInPlace(c).AddInPlace(gram.MulScalar(b))
		x = polynomial.MatMul(x).AddInPlace(x.MulScalar(a))
	}
	return x
}
