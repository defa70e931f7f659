package cpu

import (
	"math"
	"runtime"
	"testing"

	"github.com/strut/strut/internal/prim"
)

func TestMatMul(t *testing.T) {
	forTrials(t, 400, func(r trial) {
		size := func() int { return pick(r, 1, 2, 7, 17, r.IntN(5), r.IntN(50)) }
		batch, m, k, n := pick(r, 1, 1, 3), size(), size(), size()
		if r.IntN(25) == 0 {
			batch, m, k, n = 1, 256+r.IntN(4), 2+r.IntN(9), 2+r.IntN(9) // tall and thin
		}
		dtype, mode := pick(r, floatTypes...), pick(r, prim.Overwrite, prim.Accumulate)
		weights := dtype
		if dtype == prim.Float32 {
			weights = pick(r, dtype, dtype, prim.Float16, prim.BFloat16)
		}
		a := r.source([]int{batch, m, k}, dtype)
		b := r.spoil(r.source([]int{batch, k, n}, weights), math.NaN())
		lead := max(m, n) + r.IntN(2)
		dst := r.filled(prim.NewLayout([]int{batch, m, n}, pick(r, []int{m * lead, lead, 1}, []int{n * lead, 1, lead}), 1), dtype)
		bias := pick(r, prim.View{}, r.source([]int{n}, dtype))
		if mode == prim.Overwrite {
			r.spoil(dst, math.NaN())
		}
		r.expect(dst, 1, func(i []int) (sum float64) {
			if mode == prim.Accumulate {
				sum = get(dst, i...)
			}
			if bias.Present() {
				sum += get(bias, i[2])
			}
			for j := range k {
				sum += get(a, i[0], i[1], j) * get(b, i[0], j, i[2])
			}
			return sum
		}, func() { Backend.MatMul(dst, a, b, bias, mode) })
	})
}

func TestSharedMatrixIsCopiedOnce(t *testing.T) {
	const batch, side = 64, 256
	forTrials(t, 1, func(r trial) {
		for _, dtype := range []prim.DType{prim.BFloat16, prim.Float64} {
			shared := r.contiguous([]int{1, side, side}, dtype)
			shared = shared.With(shared.Broadcast([]int{batch, side, side}))
			columns, dst := r.contiguous([]int{batch, side, 1}, dtype), r.contiguous([]int{batch, side, 1}, dtype)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			Backend.MatMul(dst, shared, columns, prim.View{}, prim.Overwrite)
			Backend.MatMul(prim.Transposed(dst), prim.Transposed(columns),
				shared, prim.View{}, prim.Overwrite)
			runtime.ReadMemStats(&after)
			if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 2*batch*side*side {
				t.Errorf("%v: allocated %d bytes, over half of a float32 copy for each product",
					dtype, bytes)
			}
		}
	})
}
