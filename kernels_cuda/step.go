//go:build cuda

package kernels_cuda

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

var _ prim.StepKernels = (*device)(nil)

// step, sgdStep and adamStep mirror the structs of step.cu.
type (
	step struct {
		value             uint64
		slots             [2]uint64
		gradient, rounded vector
		sign, rate, decay float64
	}
	sgdStep struct {
		step
		momentum, gain float64
		nesterov       int
	}
	adamStep struct {
		step
		shrink, meanGain, squareKeep, squareGain float64
		unbias, epsilon                          float64
	}
)

func (d *device) StepSGD(rule prim.SGD, p, g, velocity prim.View) {
	d.StepAll([]prim.Step{{Rule: rule, Value: p, Gradient: g, Slots: [2]prim.View{velocity}}})
}

func (d *device) StepAdam(rule prim.Adam, count int, p, g, mean, square prim.View) {
	slots := [2]prim.View{mean, square}
	d.StepAll([]prim.Step{{Rule: rule, Count: count, Value: p, Gradient: g, Slots: slots}})
}

func (d *device) StepAll(steps []prim.Step) {
	defer d.enter("Step").leave()
	var sgds listings[sgdStep]
	var adams listings[adamStep]
	for _, s := range steps {
		bound := step{
			value:    d.address(s.Value),
			slots:    [2]uint64{d.address(s.Slots[0]), d.address(s.Slots[1])},
			gradient: d.vector(s.Gradient), rounded: d.vector(s.Rounded), sign: 1,
		}
		if s.Maximize {
			bound.sign = -1
		}
		switch rule := s.Rule.(type) {
		case prim.SGD:
			sgds.add(s.Value, bound.bySGD(rule))
		case prim.Adam:
			adams.add(s.Value, bound.byAdam(rule, s.Count))
		default:
			panic(prim.NoKernel("cuda", rule))
		}
	}
	launchEach(d, "step", "sgd", &sgds, alone)
	launchEach(d, "step", "adam", &adams, alone)
}

// alone is the argument of a kernel that takes nothing but a list.
func alone[Operands any](l list[Operands]) list[Operands] { return l }

func (s step) bySGD(rule prim.SGD) sgdStep {
	s.rate, s.decay = rule.Rate, rule.WeightDecay
	return sgdStep{s, rule.Momentum, 1 - rule.Dampening, flag(rule.Nesterov)}
}

func (s step) byAdam(rule prim.Adam, count int) adamStep {
	s.rate, s.decay = rule.Rate/(1-math.Pow(rule.Beta1, float64(count))), rule.WeightDecay
	shrink := 1.0
	if rule.Decoupled {
		s.decay, shrink = 0, 1-rule.Rate*rule.WeightDecay
	}
	return adamStep{
		step: s, shrink: shrink,
		meanGain: 1 - rule.Beta1, squareKeep: rule.Beta2, squareGain: 1 - rule.Beta2,
		unbias: 1 / math.Sqrt(1-math.Pow(rule.Beta2, float64(count))), epsilon: rule.Epsilon,
	}
}
