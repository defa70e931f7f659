//go:build cuda

package kernels_cuda

import (
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

func TestRotate(t *testing.T) {
	r := newTrial(t)
	for _, dtype := range []prim.DType{prim.Float32, prim.Float16, prim.BFloat16} { // as the CPU takes
		for _, pairs := range []int{1, 3, 8, 18} {
			for _, interleaved := range []bool{false, true} {
				shape, row := []int{2, 3, 5, 2 * pairs}, 2*pairs
				headsInside := prim.NewLayout(shape, []int{15 * row, row, 3 * row, 1}, r.IntN(2))
				angles := prim.NewLayout([]int{2, 3, 5, pairs}, []int{0, 0, pairs, 1}, 0)
				r.compare("Rotate", func(b kernels.Backend, v []prim.View) {
					b.(prim.RotationKernels).Rotate(v[0], v[1], v[2], v[3], interleaved)
				}, r.filled(r.dense(shape...), dtype), r.filled(headsInside, dtype),
					r.filled(angles, dtype.Compute()), r.filled(angles, dtype.Compute()))
			}
		}
	}
}
