package cpu

import (
	"math"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

func (backend) LargestTaps(y, yAt, x, xAt prim.View, taps *prim.Taps, stride int) {
	if x.DType == prim.Float32 {
		largestTaps[float32](y, yAt, x, xAt, taps, stride)
	} else {
		largestTaps[float64](y, yAt, x, xAt, taps, stride)
	}
}

func largestTaps[T simd.Float](y, yAt, x, xAt prim.View, taps *prim.Taps, stride int) {
	count, inner := taps.Count(), x.Shape[2]
	values, places, inputs := elements[T](y), elements[int64](yAt), elements[T](x)
	var earlier []int64
	if xAt.Present() {
		earlier = elements[int64](xAt)
	}
	inVectors := inner >= shortestRow && taps.Length <= 1<<24 // which a float32 can count to
	parallel.For(x.Shape[0]*count, costlyGrain/inner, func(lo, hi int) {
		scratch, winners := borrow[T](inner)
		defer scratch.Return()
		matrix, i := lo/count*taps.Length*inner, lo%count
		for row := lo; row < hi; row++ {
			largest, at := values[row*inner:][:inner], places[row*inner:][:inner]
			if inVectors {
				largestOfRows(largest, winners, inputs[matrix:], taps, i)
			}
			for column := range at {
				source := int(winners[column])
				if !inVectors {
					largest[column], source = firstLargest(inputs[matrix+column:], inner, taps, i)
				}
				if at[column] = int64(source * stride); earlier != nil {
					at[column] += earlier[matrix+source*inner+column]
				}
			}
			if i++; i == count {
				matrix, i = matrix+taps.Length*inner, 0
			}
		}
	})
}

// largestOfRows is firstLargest for a whole row. It marks the taps that equal the largest value
// from the last to the first.
func largestOfRows[T simd.Float](largest, winners, x []T, taps *prim.Taps, i int) {
	maxOfRows(largest, x, taps, i, len(largest))
	clear(winners)
	first, count := taps.First[i], (taps.End[i]-taps.First[i]+taps.Step-1)/taps.Step
	for k := count - 1; k >= 0; k-- {
		source := taps.Source(first + k*taps.Step)
		simd.MarkLargest(winners, x[source*len(largest):], largest, T(source))
	}
}

// firstLargest keeps the best value as an integer, so that the compiler needs no branch for it.
func firstLargest[T simd.Float](x []T, pitch int, taps *prim.Taps, i int) (largest T, source int) {
	tap, end := taps.First[i], taps.End[i]
	if tap >= end {
		return T(math.Inf(-1)), 0
	}
	best, winner := math.Float64bits(math.Inf(-1)), taps.Source(tap)
	for ; tap < end; tap += taps.Step {
		source := taps.Source(tap)
		v := float64(x[source*pitch])
		if math.IsNaN(v) {
			return T(v), source
		}
		if bits := math.Float64bits(v); v > math.Float64frombits(best) {
			best, winner = bits, source
		}
	}
	return T(math.Float64frombits(best)), winner
}
