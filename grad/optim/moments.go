package optim

import (
	"fmt"
	"math"

	"github.com/strut/strut/tensor"
)

var (
	betas     = newSetting[[2]float64]("Betas")
	decoupled = newSetting[bool]("Decoupled")
)

// Betas are the shares that Adam and its kin keep of the gradient's mean and mean square.
func Betas(beta1, beta2 float64) Option { return betas.option([2]float64{beta1, beta2}) }

// Decoupled makes NAdam or RAdam apply [WeightDecay] apart from the gradient, as AdamW does.
func Decoupled() Option { return decoupled.option(true) }

// moments is what Adam and its kin share: running averages of the gradient and of its square.
type moments struct {
	betas                [2]float64
	epsilon, weightDecay float64
	decoupled            bool
}

var adamDefaults = moments{betas: [2]float64{0.9, 0.999}, epsilon: 1e-8}

func (m *moments) options() []destination {
	return []destination{
		weightDecay.into(&m.weightDecay), betas.into(&m.betas), epsilon.into(&m.epsilon),
	}
}

func (m *moments) check() error {
	if beta1, beta2 := m.betas[0], m.betas[1]; beta1 >= 1 || beta2 >= 1 {
		return fmt.Errorf("the betas %v and %v must be below 1", beta1, beta2)
	}
	return nil
}

func (m *moments) slots(shape []int) []slot { return slotsLike(shape, "exp_avg", "exp_avg_sq") }

// decay applies the weight decay to value or to the gradient, which it returns.
func (m *moments) decay(value, g *tensor.Tensor, rate float64) *tensor.Tensor {
	if !m.decoupled {
		return decayed(g, value, m.weightDecay)
	}
	value.MulScalarInPlace(1 - rate*m.weightDecay)
	return g
}

// average takes g into the first two slots, and returns them.
func (m *moments) average(g *tensor.Tensor, slots []*tensor.Tensor) (mean, square *tensor.Tensor) {
	return blend(slots[0], g, m.betas[0]), blend(slots[1], g.Square(), m.betas[1])
}

// filled returns the shares of the two averages that are not their initial zeros.
func (m *moments) filled(steps int) (mean, square float64) {
	return 1 - math.Pow(m.betas[0], float64(steps)), 1 - math.Pow(m.betas[1], float64(steps))
}
