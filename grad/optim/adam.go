package optim

import (
	"math"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewAdam returns Adam. It takes Betas (0.9 and 0.999), Eps (1e-8), WeightDecay
// and AMSGrad.
func NewAdam(model module.Module, rate float64, opts ...Option) *Optimizer {
	return newOptimizer(adam("Adam", prim.Adam{}), model, rate, opts)
}

// NewAdamW returns Adam with decoupled weight decay, which is 0.01 by default.
func NewAdamW(model module.Module, rate float64, opts ...Option) *Optimizer {
	return newOptimizer(adam("AdamW", prim.Adam{WeightDecay: 0.01, Decoupled: true}), model, rate, opts)
}

func adam(name string, decay prim.Adam) algorithm {
	return algorithm{
		name:     name,
		defaults: settings{beta1: 0.9, beta2: 0.999, epsilon: 1e-8, weightDecay: decay.WeightDecay},
		takes:    []string{"WeightDecay", "Betas", "Eps", "AMSGrad"},
		squares:  true,
		slots: func(s *settings) []string {
			return append([]string{"exp_avg", "exp_avg_sq"}, slotIf(s.amsgrad, "max_exp_avg_sq")...)
		},
		update: func(u update) {
			adamStep(u, prim.Adam{
				Rate: u.rate, Beta1: u.beta1, Beta2: u.beta2, Epsilon: u.epsilon,
				WeightDecay: u.weightDecay, Decoupled: decay.Decoupled,
			})
		},
	}
}

func adamStep(u update, s prim.Adam) {
	if !u.amsgrad {
		if stepper, operands, ok := u.fused(); ok {
			stepper.StepAdam(s, u.steps, operands[0], operands[1], operands[2], operands[3])
			return
		}
	}
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		if s.Decoupled {
			value.MulScalarInPlace(1 - s.Rate*s.WeightDecay)
		} else {
			g = decayed(g, value, s.WeightDecay)
		}
		mean, square := blend(slots[0], g, s.Beta1), blend(slots[1], g.Square(), s.Beta2)
		if u.amsgrad {
			square = slots[2].CopyFrom(slots[2].Maximum(square))
		}
		steps := float64(u.steps)
		spread := square.DivScalar(1 - math.Pow(s.Beta2, steps)).Sqrt().AddScalarInPlace(s.Epsilon)
		value.SubInPlace(mean.Div(spread).MulScalarInPlace(s.Rate / (1 - math.Pow(s.Beta1, steps))))
	})
}
