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
	if y.Shape[2] > 1 || taps.Sources != nil {
		inLongRows(c, y, x, taps, maxRows[T])
		return
	}
	count, to, from, regular := taps.Count(), elements[T](y), elements[T](x), regularWindows(taps)
	parallel.For(y.Shape[0], cheapGrain/4/taps.Length, func(lo, hi int) {
		scratch, runs := borrow[T]((hi - lo) * taps.Length)
		defer scratch.Return()
		lines := from[lo*taps.Length : hi*taps.Length]
		if regular.count > 0 {
			maxOfRuns(runs, lines, regular.span, taps.Step)
		}
		for line := range hi - lo {
			y, start := to[(lo+line)*count:][:count], line*taps.Length
			maxOfEach(y, lines[start:], taps, 0, regular.first)
			if regular.count > 0 {
				everyNth(y[regular.first:][:regular.count],
					runs[start+taps.First[regular.first]:], regular.stride)
			}
			maxOfEach(y, lines[start:], taps, regular.first+regular.count, count)
		}
	})
}

// A windowRun is count neighbouring outputs whose windows have one span and lie stride apart.
type windowRun struct{ first, count, span, stride int }

// regularWindows returns the run around the middle output, or none if its windows are long.
func regularWindows(taps *prim.Taps) windowRun {
	first, end := taps.Count()/2, taps.Count()/2+1
	span, stride := taps.End[first]-taps.First[first], taps.First[first]-taps.First[max(first-1, 0)]
	if span < 1 || span >= shortestRow || stride < 0 {
		return windowRun{}
	}
	continues := func(i, steps int) bool {
		return taps.End[i]-taps.First[i] == span &&
			taps.First[i] == taps.First[i-steps]+steps*stride
	}
	for first > 0 && continues(first-1, -1) {
		first--
	}
	for end < taps.Count() && continues(end, 1) {
		end++
	}
	return windowRun{first, end - first, span, stride}
}

func everyNth[T any](dst, x []T, stride int) {
	at := 0
	for ; len(dst) >= 4; dst, at = dst[4:], at+4*stride {
		dst[0], dst[1], dst[2], dst[3] = x[at], x[at+stride], x[at+2*stride], x[at+3*stride]
	}
	for i := range dst {
		dst[i] = x[at+i*stride]
	}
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

// maxOfEach sets the outputs from lo to hi of one line.
func maxOfEach[T simd.Float](y, x []T, taps *prim.Taps, lo, hi int) {
	for i := lo; i < hi; i++ {
		first, end := taps.First[i], taps.End[i]
		if taps.Step == 1 && end-first >= shortestRow/2 {
			y[i] = simd.Max(x[first:end])
			continue
		}
		largest := T(math.Inf(-1))
		for tap := first; tap < end; tap += taps.Step {
			largest = max(largest, x[tap])
		}
		y[i] = largest
	}
}

func maxRows[T simd.Float](y, x []T, taps *prim.Taps, width, pitch int) {
	parallel.For(taps.Count(), cheapGrain/width, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			maxOfRows(y[i*pitch:][:width], x, taps, i, pitch)
		}
	})
}

// maxOfRows sets row to the largest of the rows of x that output i reads.
func maxOfRows[T simd.Float](row, x []T, taps *prim.Taps, i, pitch int) {
	first, end := taps.First[i], taps.End[i]
	if first >= end {
		simd.Fill(row, T(math.Inf(-1)))
		return
	}
	largest := x[taps.Source(first)*pitch:]
	if first+taps.Step >= end {
		copy(row, largest)
	}
	for tap := first + taps.Step; tap < end; tap += taps.Step {
		simd.Maximum(row, largest, x[taps.Source(tap)*pitch:])
		largest = row
	}
}
