package optim

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewAdagrad returns Adagrad. It takes Eps (1e-10), WeightDecay and RateDecay.
func NewAdagrad(model module.Module, rate float64, opts ...Option) *Optimizer {
	defaults := adagradRule{epsilon: 1e-10}
	return newOptimizer(adaptive("Adagrad", defaults), model, rate, opts)
}

var rateDecay = newSetting[float64]("RateDecay")

// RateDecay makes Adagrad divide its rate by 1 + v·(steps so far).
func RateDecay(v float64) Option { return rateDecay.option(v) }

type adagradRule struct{ weightDecay, epsilon, rateDecay float64 }

func (r *adagradRule) options() []destination {
	return []destination{
		weightDecay.into(&r.weightDecay), epsilon.into(&r.epsilon), rateDecay.into(&r.rateDecay),
	}
}

func (r *adagradRule) check() error { return nil }

func (r *adagradRule) slots(shape []int) []slot { return slotsLike(shape, "sum") }

func (r *adagradRule) update(u update) {
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		g = decayed(g, value, r.weightDecay)
		spread := slots[0].AddInPlace(g.Square()).Sqrt().AddScalarInPlace(r.epsilon)
		rate := u.rate / (1 + float64(u.steps-1)*r.rateDecay)
		value.SubInPlace(g.Div(spread).MulScalarInPlace(rate))
	})
}
