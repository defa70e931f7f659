//go:build cuda

package kernels_cuda

import (
	"math"

	"github.com/strut/strut/internal/prim"
)

var _ prim.StepKernels = (*device)(nil)

func (d *device) StepSGD(s prim.SGD, p, g, velocity prim.View) {
	defer d.enter("StepSGD").leave()
	args := struct {
		space
		p, g, velocity              operand
		rate, decay, momentum, gain float64
		nesterov                    int
	}{
		rate: s.Rate, decay: s.WeightDecay, momentum: s.Momentum,
		gain: 1 - s.Dampening, nesterov: flag(s.Nesterov),
	}
	args.space = d.elementwise(binding{&args.p, p},
		binding{&args.g, g}, binding{&args.velocity, velocity})
	launch(d, typed("step", "sgd", p.DType), args.shares(), &args)
}

func (d *device) StepAdam(s prim.Adam, step int, p, g, mean, square prim.View) {
	defer d.enter("StepAdam").leave()
	args := struct {
		space
		p, g, mean, square               operand
		rate, decay, shrink              float64
		meanGain, squareKeep, squareGain float64
		unbias, epsilon                  float64
	}{
		rate: s.Rate / (1 - math.Pow(s.Beta1, float64(step))), decay: s.WeightDecay, shrink: 1,
		meanGain: 1 - s.Beta1, squareKeep: s.Beta2, squareGain: 1 - s.Beta2,
		unbias: 1 / math.Sqrt(1-math.Pow(s.Beta2, float64(step))), epsilon: s.Epsilon,
	}
	if s.Decoupled {
		args.decay, args.shrink = 0, 1-s.Rate*s.WeightDecay
	}
	args.space = d.elementwise(binding{&args.p, p}, binding{&args.g, g},
		binding{&args.mean, mean}, binding{&args.square, square})
	launch(d, typed("step", "adam", p.DType), args.shares(), &args)
}
