package optim

import (
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewRMSprop returns RMSprop. It takes Alpha (0.99), Eps (1e-8), WeightDecay,
// Momentum and Centered.
func NewRMSprop(model module.Module, rate float64, opts ...Option) *Optimizer {
	defaults := rmspropRule{alpha: 0.99, epsilon: 1e-8}
	return newOptimizer(adaptive("RMSprop", defaults), model, rate, opts)
}

var centered = newSetting[bool]("Centered")

// Centered makes RMSprop divide by the gradient's standard deviation.
func Centered() Option { return centered.option(true) }

type rmspropRule struct {
	weightDecay, alpha, epsilon, momentum float64
	centered                              bool
}

func (r *rmspropRule) options() []destination {
	return []destination{
		weightDecay.into(&r.weightDecay), alpha.into(&r.alpha), epsilon.into(&r.epsilon),
		momentum.into(&r.momentum), centered.into(&r.centered),
	}
}

func (r *rmspropRule) check() error { return nil }

func (r *rmspropRule) slots(shape []int) []slot {
	return slices.Concat(slotsLike(shape, "square_avg"),
		slotIf(r.centered, shape, "grad_avg"), slotIf(r.momentum != 0, shape, "momentum_buffer"))
}

func (r rmspropRule) withMomentum(v float64) (cycled rule, ok bool) {
	r.momentum, ok = v, r.momentum != 0
	return &r, ok
}

func (r *rmspropRule) update(u update) {
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		g = decayed(g, value, r.weightDecay)
		variance := blend(slots[0], g.Square(), r.alpha)
		if r.centered {
			variance = variance.Sub(blend(slots[1], g, r.alpha).Square())
		}
		step := g.Div(variance.Sqrt().AddScalarInPlace(r.epsilon))
		if r.momentum != 0 {
			step = slots[len(slots)-1].MulScalarInPlace(r.momentum).AddInPlace(step)
		}
		value.SubInPlace(step.MulScalar(u.rate))
	})
}
