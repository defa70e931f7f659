package optim

import (
	"fmt"
	"math"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewAdam returns Adam. It takes Betas (0.9 and 0.999), Eps (1e-8), WeightDecay
// and AMSGrad.
func NewAdam(model module.Module, rate float64, opts ...Option) *Optimizer {
	return newOptimizer(adam("Adam", adamRule{}), model, rate, opts)
}

// NewAdamW returns Adam with decoupled weight decay, which is 0.01 by default.
func NewAdamW(model module.Module, rate float64, opts ...Option) *Optimizer {
	decay := adamRule{weightDecay: 0.01, decoupled: true}
	return newOptimizer(adam("AdamW", decay), model, rate, opts)
}

var (
	betas   = newSetting[[2]float64]("Betas")
	amsgrad = newSetting[bool]("AMSGrad")
)

// Betas are the shares that Adam and AdamW keep of the gradient's mean and mean square.
func Betas(beta1, beta2 float64) Option { return betas.option([2]float64{beta1, beta2}) }

// AMSGrad makes Adam and AdamW divide by the largest mean square so far.
func AMSGrad() Option { return amsgrad.option(true) }

type adamRule struct {
	betas                [2]float64
	epsilon, weightDecay float64
	decoupled, amsgrad   bool
}

func adam(name string, defaults adamRule) algorithm {
	defaults.betas, defaults.epsilon = [2]float64{0.9, 0.999}, 1e-8
	return algorithm{name: name, squares: true, newRule: func() rule { return new(defaults) }}
}

func (r *adamRule) options() []destination {
	return []destination{
		weightDecay.into(&r.weightDecay), betas.into(&r.betas),
		epsilon.into(&r.epsilon), amsgrad.into(&r.amsgrad),
	}
}

func (r *adamRule) check() error {
	if beta1, beta2 := r.betas[0], r.betas[1]; beta1 >= 1 || beta2 >= 1 {
		return fmt.Errorf("the betas %v and %v must be below 1", beta1, beta2)
	}
	return nil
}

func (r *adamRule) slots() []string {
	return append([]string{"exp_avg", "exp_avg_sq"}, slotIf(r.amsgrad, "max_exp_avg_sq")...)
}

func (r *adamRule) update(u update) {
	s := prim.Adam{
		Rate: u.rate, Beta1: r.betas[0], Beta2: r.betas[1], Epsilon: r.epsilon,
		WeightDecay: r.weightDecay, Decoupled: r.decoupled,
	}
	if !r.amsgrad {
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
		if r.amsgrad {
			square = slots[2].CopyFrom(slots[2].Maximum(square))
		}
		steps := float64(u.steps)
		spread := square.DivScalar(1 - math.Pow(s.Beta2, steps)).Sqrt().AddScalarInPlace(s.Epsilon)
		value.SubInPlace(mean.Div(spread).MulScalarInPlace(s.Rate / (1 - math.Pow(s.Beta1, steps))))
	})
}
