package cpu

import (
	"math"
	"slices"
	"unsafe"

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
	if inner == 1 && earlier == nil && taps.Sources == nil {
		largestInLines(values, places, inputs, taps, stride)
		return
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
				convertEach(at, winners)
			} else {
				firstLargest(largest, at, inputs[matrix:], 1, inner, taps, i)
			}
			if earlier == nil {
				scalePlaces(at, stride)
			} else {
				joinPlaces(at, earlier[matrix:], stride)
			}
			if i++; i == count {
				matrix, i = matrix+taps.Length*inner, 0
			}
		}
	})
}

// largestInLines is largestTaps along the last dimension. It takes regular windows together.
func largestInLines[T simd.Float](values []T, places []int64, x []T, taps *prim.Taps, stride int) {
	count, regular := taps.Count(), regularWindows(taps)
	parallel.For(len(values)/count, costlyGrain/count, func(lo, hi int) {
		for line := lo; line < hi; line++ {
			largest, at := values[line*count:][:count], places[line*count:][:count]
			for i, n := 0, 0; i < count; i += n {
				if n = 1; i == regular.first {
					n = max(regular.count, 1)
				}
				firstLargest(largest[i:i+n], at[i:], x[line*taps.Length:], regular.stride, 1, taps, i)
				for k := range n {
					at[i+k] = (at[i+k] + int64(k*regular.stride)) * int64(stride)
				}
			}
		}
	})
}

func scalePlaces(sources []int64, stride int) {
	for column := range sources {
		sources[column] *= int64(stride)
	}
}

// joinPlaces is scalePlaces that adds each winner's place from the earlier dimensions.
//
//go:noinline
func joinPlaces(sources, earlier []int64, stride int) {
	for column, source := range sources {
		sources[column] = source*int64(stride) + earlier[int(source)*len(sources)+column]
	}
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

// firstLargest finds the value and the source of output i's first largest tap, in several columns
// of x that lie gap apart. A column's elements lie pitch apart.
func firstLargest[T simd.Float](
	largest []T, sources []int64, x []T, gap, pitch int, taps *prim.Taps, i int,
) {
	tap, end := taps.First[i], taps.End[i]
	if tap >= end {
		fill(largest, T(math.Inf(-1)))
		clear(sources[:len(largest)])
		return
	}
	if len(largest) == 1 && pitch == 1 && taps.Step == 1 && taps.Sources == nil && end-tap >= shortestRow/2 {
		at := tap + firstLargestIn(x[tap:end])
		largest[0], sources[0] = x[at], int64(at)
		return
	}
	source := taps.Source(tap)
	for column := range largest {
		largest[column], sources[column] = x[source*pitch+column*gap], int64(source)
	}
	for tap += taps.Step; tap < end; tap += taps.Step {
		source := taps.Source(tap)
		if simd.Is32[T]() {
			challenge[T, uint32](largest, sources, pointer(x[source*pitch:]), gap, int64(source))
		} else {
			challenge[T, uint64](largest, sources, pointer(x[source*pitch:]), gap, int64(source))
		}
	}
}

// firstLargestIn returns the place of the first NaN in x, or else of its first largest value.
func firstLargestIn[T simd.Float](x []T) int {
	if largest := simd.Max(x); !isNaN(largest) {
		return slices.Index(x, largest)
	}
	return slices.IndexFunc(x, isNaN)
}

// challenge lets one tap take the place of the winners that it beats. It moves the values as Bits,
// for which the compiler needs no branch.
//
//go:noinline
func challenge[T simd.Float, Bits uint32 | uint64](
	largest []T, sources []int64, x unsafe.Pointer, gap int, source int64,
) {
	sources, bits := sources[:len(largest)], simd.Retype[Bits](largest)[:len(largest)]
	for column, best := range largest {
		v, winning, winner := *element[T](x, column*gap), bits[column], sources[column]
		challenger, loses := *element[Bits](x, column*gap), v <= best // which a NaN never does
		if !loses {
			winning, winner = challenger, source
		}
		if !isNaN(best) {
			bits[column], sources[column] = winning, winner
		}
	}
}
