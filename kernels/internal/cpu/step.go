package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

var _ prim.StepKernels = Backend

func (backend) StepSGD(settings prim.SGD, p, g, velocity prim.View) {
	parallel.For(p.Numel, cheapGrain, func(lo, hi int) {
		var v []float32
		if velocity.Present() {
			v = elements[float32](velocity)[lo:hi]
		}
		simd.SGD(settings).Step(elements[float32](p)[lo:hi], elements[float32](g)[lo:hi], v)
	})
}

func (backend) StepAdam(settings prim.Adam, step int, p, g, mean, square prim.View) {
	parallel.For(p.Numel, cheapGrain, func(lo, hi int) {
		part := func(v prim.View) []float32 { return elements[float32](v)[lo:hi] }
		simd.Adam(settings).Step(part(p), part(g), part(mean), part(square), step)
	})
}
