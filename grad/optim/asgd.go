package optim

import (
	"math"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// ASGD is stochastic gradient descent that also keeps the average of each
// parameter over its steps.
type ASGD struct{ *Optimizer }

// NewASGD returns averaged SGD. It takes WeightDecay, Lambda (1e-4), Alpha (0.75)
// and T0 (a million). As in PyTorch, a new rate counts from the step after next.
func NewASGD(model module.Module, rate float64, opts ...Option) *ASGD {
	newRule := func() rule { return &asgdRule{lambda: 1e-4, alpha: 0.75, averageFrom: 1e6} }
	return &ASGD{newOptimizer(algorithm{name: "ASGD", newRule: newRule}, model, rate, opts)}
}

var (
	lambda      = newSetting[float64]("Lambda")
	averageFrom = newSetting[float64]("T0")
)

// Lambda is ASGD's decay term.
func Lambda(v float64) Option { return lambda.option(v) }

// T0 is the step from which ASGD averages.
func T0(step int) Option { return averageFrom.option(float64(step)) }

type asgdRule struct{ weightDecay, lambda, alpha, averageFrom float64 }

func (r *asgdRule) options() []destination {
	return []destination{
		weightDecay.into(&r.weightDecay), lambda.into(&r.lambda),
		alpha.into(&r.alpha), averageFrom.into(&r.averageFrom),
	}
}

func (r *asgdRule) check() error { return nil }

func (r *asgdRule) slots(shape []int) []slot { return slotsLike(shape, "ax") }

func (r *asgdRule) update(u update) {
	before := float64(u.steps - 1)
	plain := u
	plain.slots = nil
	descend(plain, prim.SGD{
		Rate:        u.lastRate / math.Pow(1+r.lambda*u.lastRate*before, r.alpha),
		WeightDecay: r.weightDecay + r.lambda,
	})
	if averaged := before - r.averageFrom; averaged > 1 {
		u.composed(func(value, _ *tensor.Tensor, slots []*tensor.Tensor) {
			blend(slots[0], value, 1-1/averaged)
		})
	} else {
		u.slots[0].CopyFrom(u.value)
	}
}

// Average returns a copy of p's average in p's dtype, or of p itself if it was
// never stepped.
func (a *ASGD) Average(p *grad.Parameter) *tensor.Tensor {
	average := p.Stored().Detach().Clone()
	if m := a.byPointer[p]; m != nil && m.steps > 0 {
		average.CopyFrom(m.slots[0])
	}
	return average
}

// WithAverage sets each parameter to its average while fn runs, to validate or save
// the averaged model, and then puts the values back.
func (a *ASGD) WithAverage(fn func() error) error {
	for _, m := range a.members {
		if m.steps > 0 {
			stored := m.parameter.Stored()
			own := stored.Detach().Clone()
			defer func() { stored.Detach().CopyFrom(own) }() // fn may move it to other storage
			stored.Detach().CopyFrom(m.slots[0])
		}
	}
	return fn()
}
