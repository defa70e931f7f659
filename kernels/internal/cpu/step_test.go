package cpu

import (
	"testing"

	"github.com/strut/strut/internal/prim"
)

func TestMomentumAcrossChunks(t *testing.T) {
	forTrials(t, 1, func(r trial) {
		shape := []int{cheapGrain + 5}
		p, g, velocity := r.contiguous(shape, prim.Float32), r.contiguous(shape, prim.Float32), r.contiguous(shape, prim.Float32)
		speed := func(i []int) float64 { return get(velocity, i...)/2 + get(g, i...) }
		step := func() { Backend.StepSGD(prim.SGD{Rate: 0.25, Momentum: 0.5}, p, g, velocity) }
		r.expect(velocity, 0, speed, step)
		r.expect(p, 0, func(i []int) float64 { return get(p, i...) - speed(i)/4 }, step)
	})
}
