//go:build cuda

package kernels_cuda

import (
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

func TestColumnSums(t *testing.T) {
	r := newTrial(t)
	sum := func(b kernels.Backend, v []prim.View) { b.Reduce(prim.Sum, v[0], v[1]) }
	for _, dtype := range floats {
		for _, m := range []columned{{33, 16}, {300, 50}, {stripHeight + 5, 17}} {
			r.compare(m, sum,
				r.wild(r.dense(1, m.columns), dtype), r.filled(r.dense(m.rows, m.columns), dtype))
		}
		channelsLast := prim.NewLayout([]int{2, 20, 5, 7}, []int{700, 1, 140, 20}, 1)
		r.compare("channels", sum, r.wild(r.dense(1, 20, 1, 1), dtype), r.filled(channelsLast, dtype))
	}
}

func TestNormGradOfManyRows(t *testing.T) {
	r := newTrial(t)
	const rows, n = stripHeight + 3, 18
	matrix := func() prim.View { return r.filled(r.dense(rows, n), prim.Float64) }
	vector := func() prim.View { return r.filled(r.dense(n), prim.Float64) }
	for _, dx := range []prim.View{matrix(), {}} {
		r.compare("NormGrad", func(b kernels.Backend, v []prim.View) {
			op := prim.Norm{X: v[0], Weight: v[1], Stats: v[2], Centered: true}
			b.(prim.NormKernels).NormGrad(op, v[3], v[4], v[5], v[6])
		}, matrix(), vector(), r.filled(r.dense(rows, 2), prim.Float64), dx, vector(), vector(), matrix())
	}
}
