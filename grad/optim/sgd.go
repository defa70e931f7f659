package optim

import (
	"errors"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewSGD returns stochastic gradient descent. It takes WeightDecay, Momentum,
// Dampening and Nesterov, all off by default.
func NewSGD(model module.Module, rate float64, opts ...Option) *Optimizer {
	newRule := func() rule { return &sgdRule{} }
	return newOptimizer(algorithm{name: "SGD", newRule: newRule}, model, rate, opts)
}

var dampening = newSetting[float64]("Dampening")

// Dampening is the share of the gradient that SGD leaves out of the velocity.
func Dampening(v float64) Option { return dampening.option(v) }

type sgdRule struct {
	weightDecay, momentum, dampening float64
	nesterov                         bool
}

func (r *sgdRule) options() []destination {
	return []destination{
		weightDecay.into(&r.weightDecay), momentum.into(&r.momentum),
		dampening.into(&r.dampening), nesterov.into(&r.nesterov),
	}
}

func (r *sgdRule) check() error {
	if r.nesterov && (r.momentum == 0 || r.dampening != 0) {
		return errors.New("with Nesterov there must be Momentum and no Dampening")
	}
	return nil
}

func (r *sgdRule) slots(shape []int) []slot {
	return slotIf(r.momentum != 0, shape, "momentum_buffer")
}

func (r sgdRule) withMomentum(v float64) (cycled rule, ok bool) {
	r.momentum, ok = v, r.momentum != 0
	return &r, ok
}

func (r *sgdRule) forKernel(u update) (prim.StepRule, bool) { return r.settingsOf(u), true }

func (r *sgdRule) update(u update) { descend(u, r.settingsOf(u)) }

func (r *sgdRule) settingsOf(u update) prim.SGD {
	step := prim.SGD{
		Rate: u.rate, Momentum: r.momentum, WeightDecay: r.weightDecay, Nesterov: r.nesterov,
	}
	if u.steps > 1 {
		step.Dampening = r.dampening
	}
	return step
}

func descend(u update, s prim.SGD) {
	if stepper, operands, ok := u.fused(); ok {
		stepper.StepSGD(s, operands[0], operands[1], operands[2])
		return
	}
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		g = decayed(g, value, s.WeightDecay)
		if s.Momentum != 0 {
			velocity := slots[0].MulScalarInPlace(s.Momentum)
			velocity.AddInPlace(g.MulScalar(1 - s.Dampening))
			if s.Nesterov {
				velocity = g.Add(velocity.MulScalar(s.Momentum))
			}
			g = velocity
		}
		value.SubInPlace(g.MulScalar(s.Rate))
	})
}
