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
	return &ASGD{newOptimizer(algorithm{
		name:     "ASGD",
		defaults: settings{lambda: 1e-4, alpha: 0.75, averageFrom: 1e6},
		takes:    []string{"WeightDecay", "Lambda", "Alpha", "T0"},
		slots:    func(*settings) []string { return []string{"ax"} },
		update:   averagedDescent,
	}, model, rate, opts)}
}

func averagedDescent(u update) {
	before := float64(u.steps - 1)
	plain := u
	plain.slots = nil
	descend(plain, prim.SGD{
		Rate:        u.lastRate / math.Pow(1+u.lambda*u.lastRate*before, u.alpha),
		WeightDecay: u.weightDecay + u.lambda,
	})
	if averaged := before - u.averageFrom; averaged > 1 {
		u.composed(func(value, _ *tensor.Tensor, slots []*tensor.Tensor) { blend(slots[0], value, 1-1/averaged) })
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
