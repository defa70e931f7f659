package optim

import (
	"errors"
	"math"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// NewAdafactor returns Adafactor, which keeps one mean square for each row and column of a matrix
// in place of one for each weight. The rate is relative to the size of the weights, and 0.01 is
// usual. It takes WeightDecay, Forgetting (0.8), ClipThreshold (1), LeastScale (0.001) and Eps,
// which by default is the precision of the parameter's dtype.
func NewAdafactor(model module.Module, rate float64, opts ...Option) *Optimizer {
	defaults := adafactorRule{forgetting: 0.8, clipThreshold: 1, leastScale: 1e-3}
	return newOptimizer(adaptive("Adafactor", defaults), model, rate, opts)
}

var (
	forgetting    = newSetting[float64]("Forgetting")
	clipThreshold = newSetting[float64]("ClipThreshold")
	leastScale    = newSetting[float64]("LeastScale")
)

// Forgetting gives step n the share n^-v of Adafactor's mean squares. It is PyTorch's
// beta2_decay without the sign.
func Forgetting(v float64) Option { return forgetting.option(v) }

// ClipThreshold limits the root mean square of Adafactor's direction. It is PyTorch's d.
func ClipThreshold(v float64) Option { return clipThreshold.option(v) }

// LeastScale is the size that Adafactor takes smaller weights to have, so that they can leave
// zero. It is the second of PyTorch's eps.
func LeastScale(v float64) Option { return leastScale.option(v) }

type adafactorRule struct{ weightDecay, forgetting, clipThreshold, leastScale, epsilon float64 }

func (r *adafactorRule) options() []destination {
	return []destination{
		weightDecay.into(&r.weightDecay), forgetting.into(&r.forgetting), epsilon.into(&r.epsilon),
		clipThreshold.into(&r.clipThreshold), leastScale.into(&r.leastScale),
	}
}

func (r *adafactorRule) check() error {
	if r.clipThreshold < 1 {
		return errors.New("the ClipThreshold must be at least 1")
	}
	return nil
}

func (r *adafactorRule) slots(shape []int) []slot {
	if len(shape) < 2 {
		return slotsLike(shape, "variance")
	}
	rows, columns := slices.Clone(shape), slices.Clone(shape)
	rows[len(shape)-1], columns[len(shape)-2] = 1, 1
	return []slot{{"row_var", rows}, {"col_var", columns}}
}

func (r *adafactorRule) floor(dtype tensor.DType) float64 {
	switch {
	case r.epsilon > 0:
		return r.epsilon
	case dtype == tensor.Float64:
		return 0x1p-52
	}
	return 0x1p-23
}

func (r *adafactorRule) update(u update) {
	steps, floor := float64(u.steps), r.floor(u.value.DType())
	keep := 1 - math.Pow(steps, -r.forgetting)
	rootMeanSquare := func(t *tensor.Tensor) *tensor.Tensor { return t.Square().Mean().Sqrt() }
	u.composed(func(value, g *tensor.Tensor, slots []*tensor.Tensor) {
		variance := g.Square()
		if g.Rank() < 2 {
			variance = blend(slots[0], variance, keep)
		} else {
			rows := blend(slots[0], variance.MeanKeep(-1), keep)
			columns := blend(slots[1], variance.MeanKeep(-2), keep)
			variance = rows.Div(rows.MeanKeep(-2).ClampMin(floor)).Mul(columns)
		}
		direction := g.Div(variance.Sqrt().ClampMin(floor))
		excess := rootMeanSquare(direction).DivScalar(r.clipThreshold).ClampMin(1)
		size := rootMeanSquare(value).ClampMin(r.leastScale).MulScalar(min(u.rate, 1/math.Sqrt(steps)))
		value.MulScalarInPlace(1 - u.rate*r.weightDecay).SubInPlace(direction.Mul(size.Div(excess)))
	})
}
