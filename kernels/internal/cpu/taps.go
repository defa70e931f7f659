package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

var _ prim.TapKernels = Backend

const (
	// shortestRow is the fewest neighbouring elements that repay a call of a vector routine.
	shortestRow = 16
	// longestRow is as many elements of a row as stay in the first cache with a few other rows.
	longestRow = 1024
	// transposedRow is how long short rows become when several matrices are laid side by side. It
	// is no power of two, since rows that far apart would push each other out of the cache.
	transposedRow = 112
)

func (c backend) SumTaps(y, x prim.View, taps *prim.Taps) {
	switch {
	case x.DType == prim.Float32:
		sumTaps[float32](c, y, x, taps)
	case x.DType == prim.Float64:
		sumTaps[float64](c, y, x, taps)
	case x.DType == prim.BFloat16 && taps.Weights == nil:
		sumBFloat16Rows(y, x, taps)
	default:
		sumHalfRows(y, x, taps)
	}
}

// sumHalfRows converts only the rows that are read, which may be few of a large table.
func sumHalfRows(y, x prim.View, taps *prim.Taps) {
	count, inner, sums := taps.Count(), y.Shape[2], elements[float32](y)
	parallel.For(y.Shape[0]*count, costlyGrain/inner, func(lo, hi int) {
		scratch, wide := borrow[float32](inner)
		defer scratch.Return()
		for row := lo; row < hi; row++ {
			sum, matrix, i := sums[row*inner:][:inner], row/count*taps.Length, row%count
			clear(sum)
			for tap := taps.First[i]; tap < taps.End[i]; tap += taps.Step {
				widen(wide, x.DType, address(x, (matrix+taps.Source(tap))*inner))
				simd.Axpy(sum, wide, float32(taps.Weight(i, tap)))
			}
		}
	})
}

// sumBFloat16Rows is sumHalfRows for taps that share a weight. The sums stay in registers.
func sumBFloat16Rows(y, x prim.View, taps *prim.Taps) {
	count, inner, sums := taps.Count(), y.Shape[2], elements[float32](y)
	parallel.For(y.Shape[0]*count, costlyGrain/inner, func(lo, hi int) {
		starts := make([]int, 0, 64)
		for row := lo; row < hi; row++ {
			sum, matrix, i := sums[row*inner:][:inner], row/count*taps.Length, row%count
			starts = starts[:0]
			for tap := taps.First[i]; tap < taps.End[i]; tap += taps.Step {
				starts = append(starts, (matrix+taps.Source(tap))*inner)
			}
			if simd.SumListed(sum, elements[uint16](x), starts); len(starts) > 0 {
				simd.MulScalar(sum, sum, float32(taps.Scales[i]))
			}
		}
	})
}

func (c backend) SpreadTaps(x, y prim.View, taps *prim.Taps) {
	if x.DType == prim.Float32 {
		spreadTaps[float32](c, x, y, taps)
	} else {
		spreadTaps[float64](c, x, y, taps)
	}
}

// hasLongRuns reports whether each output is a mean of so many neighbours in memory that they fill
// vectors by themselves.
func hasLongRuns(x prim.View, taps *prim.Taps) bool {
	middle := taps.Count() / 2
	return x.Shape[2] == 1 && taps.Sources == nil && taps.Weights == nil && taps.Step == 1 &&
		taps.End[middle]-taps.First[middle] >= shortestRow
}

func sumTaps[T simd.Float](c backend, y, x prim.View, taps *prim.Taps) {
	if !hasLongRuns(x, taps) {
		inLongRows(c, y, x, taps, sumRows[T])
		return
	}
	sums, lines := elements[T](y), elements[T](x)
	parallel.For(x.Shape[0], cheapGrain/taps.Length, func(lo, hi int) {
		for line := lo; line < hi; line++ {
			sums, x := sums[line*taps.Count():], lines[line*taps.Length:]
			for i, first := range taps.First {
				sums[i] = simd.Sum(x[first:taps.End[i]]) * T(taps.Scales[i])
			}
		}
	})
}

func spreadTaps[T simd.Float](c backend, x, y prim.View, taps *prim.Taps) {
	if !hasLongRuns(x, taps) {
		inLongRows(c, x, y, taps, spreadRows[T])
		return
	}
	shares, lines := elements[T](y), elements[T](x)
	parallel.For(x.Shape[0], cheapGrain/taps.Length, func(lo, hi int) {
		clear(lines[lo*taps.Length : hi*taps.Length])
		for line := lo; line < hi; line++ {
			shares, x := shares[line*taps.Count():], lines[line*taps.Length:]
			for i, first := range taps.First {
				run := x[first:taps.End[i]]
				simd.AddScalar(run, run, shares[i]*T(taps.Scales[i]))
			}
		}
	})
}

// A tapLoop applies taps to rows of width elements that lie pitch apart.
type tapLoop[T any] func(dst, src []T, taps *prim.Taps, width, pitch int)

func sumRows[T simd.Float](y, x []T, taps *prim.Taps, width, pitch int) {
	perOutput := width * max(taps.End[0]-taps.First[0], 1)
	parallel.For(taps.Count(), cheapGrain/perOutput, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			row, tap, end := y[i*pitch:][:width], taps.First[i], taps.End[i]
			if tap >= end {
				clear(row)
				continue
			}
			simd.MulScalar(row, x[taps.Source(tap)*pitch:], T(taps.Weight(i, tap)))
			for tap += taps.Step; tap < end; tap += taps.Step {
				simd.Axpy(row, x[taps.Source(tap)*pitch:], T(taps.Weight(i, tap)))
			}
		}
	})
}

func spreadRows[T simd.Float](x, y []T, taps *prim.Taps, width, pitch int) {
	for source := range taps.Length {
		clear(x[source*pitch:][:width])
	}
	for i, first := range taps.First {
		for tap := first; tap < taps.End[i]; tap += taps.Step {
			simd.Axpy(x[taps.Source(tap)*pitch:][:width], y[i*pitch:], T(taps.Weight(i, tap)))
		}
	}
}

// inLongRows runs loop over the matrices of dst and src [outer, rows, inner]. If their rows are
// short, it first lays the rows of several matrices side by side.
func inLongRows[T any](c backend, dst, src prim.View, taps *prim.Taps, loop tapLoop[T]) {
	outer, inner := dst.Shape[0], dst.Shape[2]
	dstRows, srcRows := dst.Shape[1], src.Shape[1]
	if inner >= shortestRow || outer == 1 {
		to, from, pieces := elements[T](dst), elements[T](src), parallel.Chunks(inner, longestRow)
		work := max(dstRows, srcRows) * min(inner, longestRow)
		parallel.For(outer*pieces, cheapGrain/work, func(lo, hi int) {
			for task := lo; task < hi; task++ {
				matrix, column := task/pieces, task%pieces*longestRow
				loop(to[matrix*dstRows*inner+column:], from[matrix*srcRows*inner+column:],
					taps, min(longestRow, inner-column), inner)
			}
		})
		return
	}
	parallel.For(outer, transposedRow/inner, func(lo, hi int) {
		width := (hi - lo) * inner
		matrices := func(v prim.View) (given, sideBySide prim.View) {
			shape := []int{hi - lo, v.Shape[1], inner}
			return v.With(prim.RowMajor(shape...).At(v.Offset + lo*shape[1]*inner)),
				c.temporary(prim.NewLayout(shape, []int{inner, width, 1}, 0), v.DType)
		}
		input, from := matrices(src)
		output, to := matrices(dst)
		c.Copy(from, input)
		loop(elements[T](to), elements[T](from), taps, width, width)
		c.Copy(output, to)
		c.Free(from.Memory)
		c.Free(to.Memory)
	})
}
