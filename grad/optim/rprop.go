package optim

import (
	"fmt"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewRprop returns resilient backpropagation, for whole data sets as one batch. Each weight has
// a step size of its own, which starts as rate. It takes Etas (0.5 and 1.2) and
// StepSizes (1e-6 and 50).
func NewRprop(model module.Module, rate float64, opts ...Option) *Optimizer {
	newRule := func() rule { return &rpropRule{[2]float64{0.5, 1.2}, [2]float64{1e-6, 50}} }
	return newOptimizer(algorithm{name: "Rprop", newRule: newRule}, model, rate, opts)
}

var (
	etas      = newSetting[[2]float64]("Etas")
	stepSizes = newSetting[[2]float64]("StepSizes")
)

// Etas multiply a step size of Rprop when the gradient changes its sign, and when it keeps it.
func Etas(shrink, grow float64) Option { return etas.option([2]float64{shrink, grow}) }

// StepSizes bound those of Rprop.
func StepSizes(least, most float64) Option { return stepSizes.option([2]float64{least, most}) }

type rpropRule struct{ etas, sizes [2]float64 }

func (r *rpropRule) options() []destination {
	return []destination{etas.into(&r.etas), stepSizes.into(&r.sizes)}
}

func (r *rpropRule) check() error {
	if r.etas[0] == 0 || r.etas[0] >= 1 || r.etas[1] <= 1 || r.sizes[0] > r.sizes[1] {
		return fmt.Errorf("the etas %v must be positive and on either side of 1, "+
			"and the step sizes %v in order", r.etas, r.sizes)
	}
	return nil
}

func (r *rpropRule) slots(shape []int) []slot { return slotsLike(shape, "prev", "step_size") }

func (r *rpropRule) update(u update) {
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		previous, size := slots[0], slots[1]
		if u.steps == 1 {
			size.Fill(u.rate)
		}
		agreement := g.Sign().Mul(previous.Sign())
		turned, kept := agreement.LtScalar(0), agreement.GtScalar(0)
		factor := g.OnesLike().MaskedFill(turned, r.etas[0]).MaskedFill(kept, r.etas[1])
		size.MulInPlace(factor).ClampInPlace(r.sizes[0], r.sizes[1])
		value.SubInPlace(previous.CopyFrom(g.MaskedFill(turned, 0)).Sign().MulInPlace(size))
	})
}
