package optim

import (
	"math"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewRAdam returns rectified Adam, which needs no warm-up. It takes Betas (0.9 and 0.999),
// Eps (1e-8), WeightDecay and Decoupled.
func NewRAdam(model module.Module, rate float64, opts ...Option) *Optimizer {
	return newOptimizer(adaptive("RAdam", radamRule{adamDefaults}), model, rate, opts)
}

type radamRule struct{ moments }

func (r *radamRule) options() []destination {
	return append(r.moments.options(), decoupled.into(&r.decoupled))
}

func (r radamRule) withMomentum(v float64) (rule, bool) {
	r.betas[0] = v
	return &r, true
}

func (r *radamRule) update(u update) {
	ofMean, ofSquare := r.filled(u.steps)
	// The mean square is worth a plain average over this many steps, now and in the end.
	longest := 2/(1-r.betas[1]) - 1
	length := longest - 2*float64(u.steps)*(1-ofSquare)/ofSquare
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		mean, square := r.average(r.decay(value, g, u.rate), slots)
		step := mean.MulScalar(u.rate / ofMean)
		if length > 5 { // before that, the mean square is too noisy to divide by
			trust := (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length)
			spread := square.Sqrt().AddScalarInPlace(r.epsilon)
			step = step.Div(spread).MulScalarInPlace(math.Sqrt(trust * ofSquare))
		}
		value.SubInPlace(step)
	})
}
