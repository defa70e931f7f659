//go:build cuda

package kernels_cuda

import (
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// The lengths reach no groups, one level of them, and two levels after two merges.
func TestScatterToFrequentIndices(t *testing.T) {
	r := newTrial(t)
	r.slack = 0
	for _, length := range []int{64, 65, 96, 1000, keyTile + 1, keyTile*mergeWays + 700} {
		for _, share := range []float64{0.5, 1} {
			const size = 6
			frequent := float64(r.IntN(size))
			next := func() float64 {
				if r.Float64() < share {
					return frequent
				}
				return float64(r.IntN(size))
			}
			shape, dim := []int{length, 2}, 0
			index := r.filledBy(prim.RowMajor(length, 1).Broadcast(shape), prim.Int64, next)
			if length < keyTile*2 && share < 1 {
				shape, dim = []int{2, length, 2}, 1
				index = r.filledBy(r.strided(shape...), prim.Int64, next)
			}
			dtypes := []prim.DType{prim.Float32, prim.Float64, prim.Int64}
			dtype, table := dtypes[r.IntN(len(dtypes))], resized(shape, dim, size)
			compare := func(what any, scatter func(b kernels.Backend, dst, src, index prim.View) error) {
				r.compare([]any{what, length, share}, func(b kernels.Backend, v []prim.View) {
					r.succeed(scatter(b, v[0], v[1], v[2]))
				}, r.filled(r.strided(table...), dtype), r.filled(r.strided(shape...), dtype), index)
			}
			compare("a sum", func(b kernels.Backend, dst, src, index prim.View) error {
				return b.Scatter(dst, src, index, dim, prim.Accumulate)
			})
			if length > keyTile*2 {
				break
			}
			compare("the last", func(b kernels.Backend, dst, src, index prim.View) error {
				return b.Scatter(dst, src, index, dim, prim.Overwrite)
			})
			compare(prim.Min, func(b kernels.Backend, dst, src, index prim.View) error {
				return b.ScatterReduce(prim.Min, dst, src, index, dim)
			})
		}
	}
}
