package cpu

import (
	"math"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

func (c backend) MaxTaps(y, x prim.View, taps *prim.Taps) {
	if x.DType == prim.Float32 {
		maxTaps[float32](c, y, x, taps)
	} else {
		maxTaps[float64](c, y, x, taps)
	}
}

func maxTaps[T simd.Float](c backend, y, x prim.View, taps *prim.Taps) {
	if y.Shape[2] > 1 {
		inLongRows(c, y, x, taps, maxRows[T])
		return
	}
	span := 1
	for i, first := range taps.First {
		span = max(span, taps.End[i]-first)
	}
	count, to, from := taps.Count(), elements[T](y), elements[T](x)
	parallel.For(y.Shape[0], cheapGrain/taps.Length, func(lo, hi int) {
		scratch, runs := borrow[T]((hi - lo) * taps.Length)
		defer scratch.Return()
		lines := from[lo*taps.Length : hi*taps.Length]
		if span < shortestRow {
			maxOfRuns(runs, lines, span, taps.Step)
		}
		for line := range hi - lo {
			start := line * taps.Length
			maxAlongLine(to[(lo+line)*count:][:count], lines[start:], runs[start:], span, taps)
		}
	})
}

// maxOfRuns sets runs[j] to the largest of x[j], x[j+step] and so on below x[j+span]. For short
// windows that takes less time, in vectors, than to visit just the ones that are needed.
func maxOfRuns[T simd.Float](runs, x []T, span, step int) {
	runs, largest := runs[:len(x)-span+1], x
	for tap := min(step, span-1) / step * step; tap < span; tap += step {
		simd.Maximum(runs, largest, x[tap:])
		largest = runs
	}
}

func maxAlongLine[T simd.Float](y, x, runs []T, span int, taps *prim.Taps) {
	firsts, ends := taps.First[:len(y)], taps.End[:len(y)]
	for i := 0; i < len(y); i++ {
		for ; span < shortestRow && i < len(y) && ends[i]-firsts[i] == span; i++ {
			y[i] = runs[firsts[i]]
		}
		switch {
		case i == len(y):
		case taps.Step == 1 && ends[i]-firsts[i] >= shortestRow/2:
			y[i] = simd.Max(x[firsts[i]:ends[i]])
		default:
			largest, _ := firstLargest(x, 1, taps, i)
			y[i] = T(largest)
		}
	}
}

func maxRows[T simd.Float](y, x []T, taps *prim.Taps, width, pitch int) {
	parallel.For(taps.Count(), cheapGrain/width, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row, first, end := y[i*pitch:][:width], taps.First[i], taps.End[i]
			if first >= end {
				simd.Fill(row, T(math.Inf(-1)))
				continue
			}
			largest := x[first*pitch:]
			if first+taps.Step >= end {
				copy(row, largest)
			}
			for tap := first + taps.Step; tap < end; tap += taps.Step {
				simd.Maximum(row, largest, x[tap*pitch:])
				largest = row
			}
		}
	})
}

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
	parallel.For(x.Shape[0]*count, costlyGrain/inner, func(lo, hi int) {
		matrix, i := lo/count*taps.Length*inner, lo%count
		for row := lo; row < hi; row++ {
			for column := range inner {
				out, in := row*inner+column, matrix+column
				largest, source := firstLargest(inputs[in:], inner, taps, i)
				values[out], places[out] = T(largest), int64(source*stride)
				if earlier != nil {
					places[out] += earlier[in+source*inner]
				}
			}
			if i++; i == count {
				matrix, i = matrix+taps.Length*inner, 0
			}
		}
	})
}

// firstLargest keeps the best value as an integer, so that the compiler needs no branch for it.
func firstLargest[T simd.Float](x []T, pitch int, taps *prim.Taps, i int) (float64, int) {
	tap, end := taps.First[i], taps.End[i]
	if tap >= end {
		return math.Inf(-1), 0
	}
	best, winner := math.Float64bits(math.Inf(-1)), taps.Source(tap)
	for ; tap < end; tap += taps.Step {
		source := taps.Source(tap)
		v := float64(x[source*pitch])
		if math.IsNaN(v) {
			return v, source
		}
		if bits := math.Float64bits(v); v > math.Float64frombits(best) {
			best, winner = bits, source
		}
	}
	return math.Float64frombits(best), winner
}
