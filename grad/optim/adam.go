package optim

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewAdam returns Adam. It takes Betas (0.9 and 0.999), Eps (1e-8), WeightDecay
// and AMSGrad.
func NewAdam(model module.Module, rate float64, opts ...Option) *Optimizer {
	return newOptimizer(adaptive("Adam", adamRule{moments: adamDefaults}), model, rate, opts)
}

// NewAdamW returns Adam with decoupled weight decay, which is 0.01 by default.
func NewAdamW(model module.Module, rate float64, opts ...Option) *Optimizer {
	defaults := adamRule{moments: adamDefaults}
	defaults.weightDecay, defaults.decoupled = 0.01, true
	return newOptimizer(adaptive("AdamW", defaults), model, rate, opts)
}

var amsgrad = newSetting[bool]("AMSGrad")

// AMSGrad makes Adam and AdamW divide by the largest mean square so far.
func AMSGrad() Option { return amsgrad.option(true) }

type adamRule struct {
	moments
	amsgrad bool
}

func (r *adamRule) options() []destination {
	return append(r.moments.options(), amsgrad.into(&r.amsgrad))
}

func (r *adamRule) slots(shape []int) []slot {
	return append(r.moments.slots(shape), slotIf(r.amsgrad, shape, "max_exp_avg_sq")...)
}

func (r adamRule) withMomentum(v float64) (rule, bool) {
	r.betas[0] = v
	return &r, true
}

func (r *adamRule) at(rate float64) prim.Adam {
	return prim.Adam{
		Rate: rate, Beta1: r.betas[0], Beta2: r.betas[1], Epsilon: r.epsilon,
		WeightDecay: r.weightDecay, Decoupled: r.decoupled,
	}
}

func (r *adamRule) forKernel(u update) (prim.StepRule, bool) { return r.at(u.rate), !r.amsgrad }

func (r *adamRule) update(u update) {
	if !r.amsgrad {
		if stepper, operands, ok := u.fused(); ok {
			stepper.StepAdam(r.at(u.rate), u.steps,
				operands[0], operands[1], operands[2], operands[3])
			return
		}
	}
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		mean, square := r.average(r.decay(value, g, u.rate), slots)
		if r.amsgrad {
			square = slots[2].CopyFrom(slots[2].Maximum(square))
		}
		ofMean, ofSquare := r.filled(u.steps)
		spread := square.DivScalar(ofSquare).Sqrt().AddScalarInPlace(r.epsilon)
		value.SubInPlace(mean.Div(spread).MulScalarInPlace(u.rate / ofMean))
	})
}
