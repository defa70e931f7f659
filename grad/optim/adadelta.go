package optim

import (
	"fmt"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewAdadelta returns Adadelta, whose usual rate is 1. It takes Rho (0.9), Eps (1e-6)
// and WeightDecay.
func NewAdadelta(model module.Module, rate float64, opts ...Option) *Optimizer {
	defaults := adadeltaRule{rho: 0.9, epsilon: 1e-6}
	return newOptimizer(adaptive("Adadelta", defaults), model, rate, opts)
}

var rho = newSetting[float64]("Rho")

// Rho is the share of its mean squares that Adadelta keeps.
func Rho(v float64) Option { return rho.option(v) }

type adadeltaRule struct{ weightDecay, rho, epsilon float64 }

func (r *adadeltaRule) options() []destination {
	return []destination{weightDecay.into(&r.weightDecay), rho.into(&r.rho), epsilon.into(&r.epsilon)}
}

func (r *adadeltaRule) check() error {
	if r.rho > 1 || r.epsilon == 0 {
		return fmt.Errorf("it needs a Rho of at most 1 and a positive Eps, not %v and %v",
			r.rho, r.epsilon)
	}
	return nil
}

func (r *adadeltaRule) slots(shape []int) []slot {
	return slotsLike(shape, "square_avg", "acc_delta")
}

func (r *adadeltaRule) update(u update) {
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		g = decayed(g, value, r.weightDecay)
		spread := blend(slots[0], g.Square(), r.rho).AddScalar(r.epsilon).Sqrt()
		step := slots[1].AddScalar(r.epsilon).Sqrt().Div(spread).Mul(g)
		blend(slots[1], step.Square(), r.rho)
		value.SubInPlace(step.MulScalarInPlace(u.rate))
	})
}
