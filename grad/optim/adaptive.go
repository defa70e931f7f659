package optim

import (
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewRMSprop returns RMSprop. It takes Alpha (0.99), Eps (1e-8), WeightDecay,
// Momentum and Centered.
func NewRMSprop(model module.Module, rate float64, opts ...Option) *Optimizer {
	return newOptimizer(algorithm{
		name:     "RMSprop",
		defaults: settings{alpha: 0.99, epsilon: 1e-8},
		takes:    []string{"WeightDecay", "Alpha", "Eps", "Momentum", "Centered"},
		squares:  true,
		slots: func(s *settings) []string {
			return slices.Concat([]string{"square_avg"}, slotIf(s.centered, "grad_avg"), slotIf(s.momentum != 0, "momentum_buffer"))
		},
		update: func(u update) {
			u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
				g = decayed(g, value, u.weightDecay)
				variance := blend(slots[0], g.Square(), u.alpha)
				if u.centered {
					variance = variance.Sub(blend(slots[1], g, u.alpha).Square())
				}
				step := g.Div(variance.Sqrt().AddScalarInPlace(u.epsilon))
				if u.momentum != 0 {
					step = slots[len(slots)-1].MulScalarInPlace(u.momentum).AddInPlace(step)
				}
				value.SubInPlace(step.MulScalar(u.rate))
			})
		},
	}, model, rate, opts)
}

// NewAdagrad returns Adagrad. It takes Eps (1e-10), WeightDecay and RateDecay.
func NewAdagrad(model module.Module, rate float64, opts ...Option) *Optimizer {
	return newOptimizer(algorithm{
		name:     "Adagrad",
		defaults: settings{epsilon: 1e-10},
		takes:    []string{"WeightDecay", "Eps", "RateDecay"},
		squares:  true,
		slots:    func(*settings) []string { return []string{"sum"} },
		update: func(u update) {
			u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
				g = decayed(g, value, u.weightDecay)
				spread := slots[0].AddInPlace(g.Square()).Sqrt().AddScalarInPlace(u.epsilon)
				value.SubInPlace(g.Div(spread).MulScalarInPlace(u.rate / (1 + float64(u.steps-1)*u.rateDecay)))
			})
		},
	}, model, rate, opts)
}
