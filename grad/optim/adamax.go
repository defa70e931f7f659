package optim

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewAdamax returns Adam with a decaying maximum in place of the mean square. It takes
// Betas (0.9 and 0.999), Eps (1e-8) and WeightDecay.
func NewAdamax(model module.Module, rate float64, opts ...Option) *Optimizer {
	newRule := func() rule { return &adamaxRule{adamDefaults} }
	return newOptimizer(algorithm{name: "Adamax", newRule: newRule}, model, rate, opts)
}

type adamaxRule struct{ moments }

func (r *adamaxRule) slots(shape []int) []slot { return slotsLike(shape, "exp_avg", "exp_inf") }

func (r adamaxRule) withMomentum(v float64) (rule, bool) {
	r.betas[0] = v
	return &r, true
}

func (r *adamaxRule) update(u update) {
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		g = r.decay(value, g, u.rate)
		mean, largest := blend(slots[0], g, r.betas[0]), slots[1]
		largest.CopyFrom(largest.MulScalar(r.betas[1]).Maximum(g.Abs().AddScalarInPlace(r.epsilon)))
		ofMean, _ := r.filled(u.steps)
		value.SubInPlace(mean.Div(largest).MulScalarInPlace(u.rate / ofMean))
	})
}
