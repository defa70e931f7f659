package cpu

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/strut/strut/internal/prim"
)

// awkwardLane returns values whose keys are spread evenly, clustered, repeated or in order.
func (r trial) awkwardLane(n int, dtype prim.DType) prim.View {
	v := r.strided([]int{n}, dtype)
	value := pick(r,
		func(int) float64 { return float64(r.IntN(120)) },
		func(i int) float64 { return float64(i * 120 / n) },
		func(i int) float64 { return float64((n - i) * 120 / n) })
	if dtype.IsFloat() && r.IntN(3) > 0 {
		value = pick(r,
			func(int) float64 { return r.NormFloat64() },
			func(int) float64 { return 1 + math.Ldexp(r.Float64(), -r.IntN(52)) },
			func(int) float64 {
				return pick(r, math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), r.NormFloat64())
			})
	}
	if dtype == prim.Int64 && r.IntN(2) == 0 {
		value = func(int) float64 { return float64(int64(r.Uint64()) >> r.IntN(64) / 2) }
	}
	for i := range n {
		store(v, place(v, []int{i}), value(i))
	}
	return v
}

func compareWithNaNLast(a, b float64) int {
	if math.IsNaN(a) || math.IsNaN(b) {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

func TestAnyRanksOfASortAndSearchesInIt(t *testing.T) {
	forTrials(t, 120, func(r trial) {
		n := 1 + r.IntN(pick(r, 30, 30, 300, 300, 3000, 8000))
		dtype := pick(r, prim.Float32, prim.Float64, prim.BFloat16, prim.Int64, prim.Int8)
		src, order, direction := r.awkwardLane(n, dtype), prim.Ascending, 1
		values, ranked := make([]float64, n), make([]int, n)
		for i := range n {
			values[i], ranked[i] = get(src, i), i
		}
		if r.IntN(2) == 0 {
			order, direction = prim.Descending, -1
		}
		slices.SortStableFunc(ranked, func(a, b int) int {
			return direction * compareWithNaNLast(values[a], values[b])
		})
		skip := pick(r, 0, 0, r.IntN(min(n, 9)), r.IntN(n))
		dst := r.contiguous([]int{pick(r, 1, min(5, n-skip), n-skip)}, prim.Int64)
		r.expect(dst, 0, func(i []int) float64 { return float64(ranked[skip+i[0]]) },
			func() { Backend.ArgSort(dst, src, 0, order, skip) })

		slices.SortFunc(values, compareWithNaNLast)
		for i, v := range values {
			store(src, place(src, []int{i}), v)
		}
		wanted, side := r.awkwardLane(20, dtype), pick(r, prim.Before, prim.After)
		places := r.contiguous([]int{20}, prim.Int64)
		r.expect(places, 0, func(i []int) (count float64) {
			for _, v := range values {
				sign := compareWithNaNLast(v, get(wanted, i...))
				count += truth(sign < 0 || sign == 0 && side == prim.After)
			}
			return count
		}, func() { Backend.SearchSorted(places, src, wanted, side) })
	})
}

func TestCopyFollowsNegativeStrides(t *testing.T) {
	forTrials(t, 200, func(r trial) {
		shape, dtype := r.shape(1), pick(r, allTypes...)
		dst, src, dim := r.strided(shape, dtype), r.source(shape, dtype), r.IntN(len(shape))
		last, strides := shape[dim]-1, with(src.Strides, dim, -src.Strides[dim])
		backwards := src.With(prim.NewLayout(shape, strides, src.Offset-last*strides[dim]))
		r.expect(dst, 0, func(i []int) float64 { return get(src, with(i, dim, last-i[dim])...) },
			func() { Backend.Copy(dst, backwards) })
	})
}
