package optim

import (
	"math"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewNAdam returns Adam with Nesterov's momentum. It takes Betas (0.9 and 0.999), Eps (1e-8),
// WeightDecay, Decoupled and MomentumDecay (0.004).
func NewNAdam(model module.Module, rate float64, opts ...Option) *Optimizer {
	return newOptimizer(adaptive("NAdam", nadamRule{adamDefaults, 0.004}), model, rate, opts)
}

var momentumDecay = newSetting[float64]("MomentumDecay")

// MomentumDecay is how fast NAdam's momentum rises from half of the first beta to all of it.
func MomentumDecay(v float64) Option { return momentumDecay.option(v) }

type nadamRule struct {
	moments
	momentumDecay float64
}

func (r *nadamRule) options() []destination {
	return append(r.moments.options(),
		decoupled.into(&r.decoupled), momentumDecay.into(&r.momentumDecay))
}

func (r nadamRule) withMomentum(v float64) (rule, bool) {
	r.betas[0] = v
	return &r, true
}

func (r *nadamRule) momentumAt(step int) float64 {
	return r.betas[0] * (1 - math.Pow(0.96, float64(step)*r.momentumDecay)/2)
}

func (r *nadamRule) update(u update) {
	// The product of all momenta so far vanishes within some fifty steps, so it needs no state.
	product := 1.0
	for step := 1; step <= u.steps && product > 0x1p-53; step++ {
		product *= r.momentumAt(step)
	}
	now, next := r.momentumAt(u.steps), r.momentumAt(u.steps+1)
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		g = r.decay(value, g, u.rate)
		mean, square := r.average(g, slots)
		_, ofSquare := r.filled(u.steps)
		spread := square.DivScalar(ofSquare).Sqrt().AddScalarInPlace(r.epsilon)
		ahead := g.MulScalar((1 - now) / (1 - product)).Add(mean.MulScalar(next / (1 - product*next)))
		value.SubInPlace(ahead.Div(spread).MulScalarInPlace(u.rate))
	})
}
