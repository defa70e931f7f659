package cpu

import (
	"math"
	"unsafe"

	"github.com/strut/strut/internal/prim"
)

func (c backend) Scan(op prim.ScanOp, dst, src prim.View, dim int) {
	switch {
	case !op.Takes(src.DType):
		panic(noKernel(op))
	case src.DType.IsHalf():
		wide := c.float32Copy(src)
		defer c.Free(wide.Memory)
		c.Scan(op, wide, wide, dim)
		c.Copy(dst, wide)
	default:
		c.alongLanes(dst, src, func(l laneLoops, src prim.View) { l.scan(op, dst, src, dim) })
	}
}

func (c backend) ArgScan(op prim.ReduceOp, values, positions, src prim.View, dim int) {
	switch {
	case op != prim.Max && op != prim.Min:
		panic(noKernel(op))
	case src.DType.IsHalf():
		c.inFloat32(values, src, prim.Overwrite, func(values, src prim.View) {
			c.ArgScan(op, values, positions, src, dim)
		})
	case src.Numel > 0:
		laneLoopsOf(src.DType).argScan(op, values, positions, src, dim)
	}
}

// mostColumns is how many lanes that are neighbours in memory take their steps together.
const mostColumns = 128

func (laneLoopsFor[T, Wide]) scan(op prim.ScanOp, dst, src prim.View, dim int) {
	g, length := lanes(dim, dst.Layout, src.Layout), src.Shape[dim]
	outStep, inStep := dst.Strides[dim], src.Strides[dim]
	if op != prim.LogCumSumExp && g.step(0) == 1 && g.step(1) == 1 {
		g.eachRow(length, mostColumns, func(at offsets, n int) {
			for i := 0; i < n; i += mostColumns {
				out := sheet{address(dst, at[0]+i), outStep, 1}
				in := sheet{address(src, at[1]+i), inStep, 1}
				scanColumns[T, Wide](op, out, in, length, min(mostColumns, n-i))
			}
		})
		return
	}
	loop := [prim.ScanOpCount]func(out, in unsafe.Pointer, n, outStep, inStep int){
		prim.CumSum: cumSum[T, Wide], prim.CumProd: cumProd[T, Wide], prim.LogCumSumExp: logCumSumExp[T],
	}[op]
	g.eachRow(length, 1, func(at offsets, n int) {
		out := sheet{address(dst, at[0]), g.step(0), outStep}
		in := sheet{address(src, at[1]), g.step(1), inStep}
		for r := range n {
			loop(rowOf[T](out, r), rowOf[T](in, r), length, outStep, inStep)
		}
	})
}

func scanColumns[T, Wide number](op prim.ScanOp, dst, src sheet, rows, n int) {
	var room [mostColumns]Wide
	totals := room[:n]
	if op == prim.CumProd {
		fill(totals, 1)
	}
	for r := range rows {
		out, in := slice[T](rowOf[T](dst, r), n), slice[T](rowOf[T](src, r), n)
		for i, v := range in {
			total := totals[i]
			if op == prim.CumProd {
				total *= Wide(v)
			} else {
				total += Wide(v)
			}
			totals[i], out[i] = total, T(total)
		}
	}
}

// cumSum and cumProd convert four values before they use one. On amd64 a conversion waits for the
// last value of its register, which would otherwise be the total.
func cumSum[T, Wide number](out, in unsafe.Pointer, n, outStep, inStep int) {
	var total Wide
	i := 0
	for ; i+4 <= n; i += 4 {
		from, to := unsafe.Pointer(element[T](in, i*inStep)), unsafe.Pointer(element[T](out, i*outStep))
		a, b := Wide(*element[T](from, 0)), Wide(*element[T](from, inStep))
		c, d := Wide(*element[T](from, 2*inStep)), Wide(*element[T](from, 3*inStep))
		a += total
		b += a
		c += b
		total = c + d
		*element[T](to, 0), *element[T](to, outStep) = T(a), T(b)
		*element[T](to, 2*outStep), *element[T](to, 3*outStep) = T(c), T(total)
	}
	for ; i < n; i++ {
		total += Wide(*element[T](in, i*inStep))
		*element[T](out, i*outStep) = T(total)
	}
}

func cumProd[T, Wide number](out, in unsafe.Pointer, n, outStep, inStep int) {
	total, i := Wide(1), 0
	for ; i+4 <= n; i += 4 {
		from, to := unsafe.Pointer(element[T](in, i*inStep)), unsafe.Pointer(element[T](out, i*outStep))
		a, b := Wide(*element[T](from, 0)), Wide(*element[T](from, inStep))
		c, d := Wide(*element[T](from, 2*inStep)), Wide(*element[T](from, 3*inStep))
		a *= total
		b *= a
		c *= b
		total = c * d
		*element[T](to, 0), *element[T](to, outStep) = T(a), T(b)
		*element[T](to, 2*outStep), *element[T](to, 3*outStep) = T(c), T(total)
	}
	for ; i < n; i++ {
		total *= Wide(*element[T](in, i*inStep))
		*element[T](out, i*outStep) = T(total)
	}
}

// logCumSumExp keeps the largest value so far, and the sum of the exponentials of the others
// relative to it.
func logCumSumExp[T number](out, in unsafe.Pointer, n, outStep, inStep int) {
	peak, rest := math.Inf(-1), 0.0
	for i := range n {
		switch v := float64(*element[T](in, i*inStep)); {
		case v == peak: // the difference of two infinities would be NaN
			rest++
		case v > peak:
			peak, rest = v, (rest+1)*math.Exp(peak-v)
		default:
			rest += math.Exp(v - peak)
		}
		if rest < 1 {
			*element[T](out, i*outStep) = T(peak + math.Log1p(rest))
		} else {
			*element[T](out, i*outStep) = T(peak + math.Log(1+rest)) // which is faster
		}
	}
}

func (laneLoopsFor[T, Wide]) argScan(op prim.ReduceOp, values, positions, src prim.View, dim int) {
	length, outStep, inStep := src.Shape[dim], values.Strides[dim], src.Strides[dim]
	lanes(dim, values.Layout, src.Layout).each(length, func(at offsets) {
		out, places, in := address(values, at[0]), address(positions, at[0]), address(src, at[1])
		for best, i := 0, 0; i < length; best = i {
			i = repeatExtreme[T](op == prim.Max, out, places, in, best, length, outStep, inStep)
		}
	})
}

// repeatExtreme writes the value at best and its position, up to the next value that takes its
// place. It returns that one's position, or n.
func repeatExtreme[T number](
	largest bool, out, places, in unsafe.Pointer, best, n, outStep, inStep int,
) int {
	extreme := *element[T](in, best*inStep)
	for i := best; ; {
		*element[T](out, i*outStep), *element[int64](places, i*outStep) = extreme, int64(best)
		if i++; i == n {
			return i
		}
		v := *element[T](in, i*inStep)
		if largest && v < extreme || !largest && v > extreme {
			continue
		}
		if !isNaN(extreme) || isNaN(v) {
			return i
		}
	}
}
