package gemm

import (
	"math"
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/half"
	"github.com/strut/strut/kernels/internal/simd"
)

// This file has the plain Go twins of the assembly.

func tilesGo(t *tileArgs)        { tilesOf(t, singles, twoByFour[float32]) }
func tilesFloat64Go(t *tileArgs) { tilesOf(t, doubles, twoByFour[float64]) }
func pairTilesGo(t *tileArgs)    { tilesOf(t, pairs, twoByFourPairs) }

// A smallTile multiplies two rows of A by the first four columns of b.
type smallTile[T any] func(upper, lower, b []T, stride int, sums [2][4]T) [2][4]T

func tilesOf[T constraints.Float](t *tileArgs, x arithmetic, multiply smallTile[T]) {
	size := sizeOf[T]()
	width, cols := t.vectors*x.lanes(), t.rowBytes/size
	panelSize := t.segments*t.depth*width + t.panelGap/size
	b := run[T](t.b, 0, cols/width*panelSize)
	for j := 0; j < cols; j += 4 {
		for upper := 0; upper < t.rows; upper += 2 {
			lower := min(upper+1, t.rows-1)
			var sums [2][4]T
			for s := range t.segments {
				offset := s * (t.depth*size + t.gap)
				u, l := run[T](t.a[upper], offset, t.depth), run[T](t.a[lower], offset, t.depth)
				sums = multiply(u, l, b[j/width*panelSize+s*t.depth*width+j%width:], width, sums)
			}
			for i := upper; i <= lower; i++ {
				row := sums[i-upper][:]
				if t.start != nil {
					for l, v := range run[T](t.start, i*t.startStride+j*size, 4) {
						row[l] += v
					}
				}
				copy(run[T](t.c, i*t.cStride+j*size, 4), row)
			}
		}
	}
}

// twoByFour is as large a tile as the compiler keeps in registers.
func twoByFour[T constraints.Float](upper, lower, b []T, stride int, sums [2][4]T) [2][4]T {
	u0, u1, u2, u3 := sums[0][0], sums[0][1], sums[0][2], sums[0][3]
	l0, l1, l2, l3 := sums[1][0], sums[1][1], sums[1][2], sums[1][3]
	next := 0
	for k, u := range upper {
		l, row := lower[k], b[next:next+4:next+4]
		u0, l0 = u0+u*row[0], l0+l*row[0]
		u1, l1 = u1+u*row[1], l1+l*row[1]
		u2, l2 = u2+u*row[2], l2+l*row[2]
		u3, l3 = u3+u*row[3], l3+l*row[3]
		next += stride
	}
	return [2][4]T{{u0, u1, u2, u3}, {l0, l1, l2, l3}}
}

func twoByFourPairs(upper, lower, b []float32, stride int, sums [2][4]float32) [2][4]float32 {
	term := func(pair float32, shift int) float32 {
		return half.BFloat16(math.Float32bits(pair) >> shift).Float32()
	}
	for r, a := range [2][]float32{upper, lower} {
		for k, x := range a {
			for l, y := range b[k*stride:][:4] {
				sums[r][l] += term(x, 16) * term(y, 16)
				sums[r][l] += term(x, 0) * term(y, 0)
			}
		}
	}
	return sums
}

func widenBFloat16Go(dst, src *byte, dstStride, srcStride, _, rows, cols int) {
	eachRow(dst, src, dstStride, srcStride, rows, cols, simd.FromBFloat16)
}

func widenFloat16Go(dst, src *byte, dstStride, srcStride, _, rows, cols int) {
	eachRow(dst, src, dstStride, srcStride, rows, cols, simd.FromFloat16)
}

func roundToBFloat16Go(dst, src *byte, dstStride, srcStride, _, rows, cols int) {
	eachRow(dst, src, dstStride, srcStride, rows, cols, simd.ToBFloat16)
}

func roundToFloat16Go(dst, src *byte, dstStride, srcStride, _, rows, cols int) {
	eachRow(dst, src, dstStride, srcStride, rows, cols, simd.ToFloat16)
}

func joinPairsGo(dst, src *byte, dstStride, srcStride, gap, rows, cols int) {
	eachRow(dst, src, dstStride, srcStride, rows, cols, func(pairs []uint32, firsts []uint16) {
		for i, second := range run[uint16](unsafe.Pointer(&firsts[0]), gap, cols) {
			pairs[i] = uint32(firsts[i]) | uint32(second)<<16
		}
	})
}

func eachRow[D, S any](dst, src *byte, dstStride, srcStride, rows, cols int, f func([]D, []S)) {
	to, from := unsafe.Pointer(dst), unsafe.Pointer(src)
	for i := range rows {
		f(run[D](to, i*dstStride, cols), run[S](from, i*srcStride, cols))
	}
}

func fetchBlockGo(*byte, int, int, int) {}

func copyPanelsGo(dst *byte, panelStride int, src *byte, srcStride, depth, panels int) {
	width := 4 * PanelCols()
	to := unsafe.Slice(dst, (panels-1)*panelStride+depth*width)
	from := unsafe.Slice(src, (depth-1)*srcStride+panels*width)
	for k := range depth {
		for p := range panels {
			copy(to[p*panelStride+k*width:][:width], from[k*srcStride+p*width:])
		}
	}
}

// A rowReader returns the n elements that start offset bytes after p, in the dtype of the sums.
// It may put them in room.
type rowReader[T any] func(room []T, p unsafe.Pointer, offset, n int) []T

func asStored[T any](_ []T, p unsafe.Pointer, offset, n int) []T { return run[T](p, offset, n) }

func widenedFloat16(room []float32, p unsafe.Pointer, offset, n int) []float32 {
	simd.FromFloat16(room[:n], run[uint16](p, offset, n))
	return room[:n]
}

func widenedBFloat16(room []float32, p unsafe.Pointer, offset, n int) []float32 {
	simd.FromBFloat16(room[:n], run[uint16](p, offset, n))
	return room[:n]
}

func dotsGo(d *dotArgs)         { dotsOf(d, asStored[float32]) }
func dotsFloat64Go(d *dotArgs)  { dotsOf(d, asStored[float64]) }
func dotsFloat16Go(d *dotArgs)  { dotsOf(d, widenedFloat16) }
func dotsBFloat16Go(d *dotArgs) { dotsOf(d, widenedBFloat16) }

func dotsOf[T constraints.Float](d *dotArgs, read rowReader[T]) {
	room, scratch := borrow(doubles.sums(), 1, d.depth)
	for r, first := range d.rows {
		for g := range d.groups {
			row := read(elements[T](room.Data), first, g*d.stride, d.depth)
			for v, x := range d.x[:d.vectors] {
				run[T](d.y[v][r], 0, d.groups)[g] = dot(run[T](x, 0, d.depth), row)
			}
		}
	}
	scratch.Return()
}

func dot[T constraints.Float](x, y []T) T {
	var s0, s1, s2, s3 T
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		s0, s1, s2, s3 = s0+x[0]*y[0], s1+x[1]*y[1], s2+x[2]*y[2], s3+x[3]*y[3]
	}
	for i, v := range x {
		s0 += v * y[i]
	}
	return s0 + s1 + (s2 + s3)
}

func addRowsGo(r *rowArgs)         { addRowsOf(r, asStored[float32]) }
func addRowsFloat64Go(r *rowArgs)  { addRowsOf(r, asStored[float64]) }
func addRowsFloat16Go(r *rowArgs)  { addRowsOf(r, widenedFloat16) }
func addRowsBFloat16Go(r *rowArgs) { addRowsOf(r, widenedBFloat16) }

func addRowsOf[T constraints.Float](r *rowArgs, read rowReader[T]) {
	room, scratch := borrow(doubles.sums(), 1, r.cols)
	for i, first := range r.rows {
		row := read(elements[T](room.Data), first, 0, r.cols)
		addScaled(run[T](r.y, 0, r.cols), row, *(*T)(r.weights[i]))
	}
	scratch.Return()
}

func addScaled[T constraints.Float](y, x []T, weight T) {
	for j, v := range x {
		y[j] += weight * v
	}
}

func stripsGo(s *stripArgs)         { stripsOf(s, asStored[float32]) }
func stripsFloat64Go(s *stripArgs)  { stripsOf(s, asStored[float64]) }
func stripsFloat16Go(s *stripArgs)  { stripsOf(s, widenedFloat16) }
func stripsBFloat16Go(s *stripArgs) { stripsOf(s, widenedBFloat16) }

func stripsOf[T constraints.Float](s *stripArgs, read rowReader[T]) {
	room, scratch := borrow(doubles.sums(), 1, s.cols)
	for n := range s.count {
		for r := 0; r < stripRows && (r == 0 || s.c[r] != s.c[r-1]); r++ {
			c := run[T](s.c[r], n*s.cNext, s.cols)
			if s.accumulate == 0 {
				clear(c)
			}
			for k := range s.depth {
				row := read(elements[T](room.Data), s.b, n*s.bNext+k*s.bStride, s.cols)
				addScaled(c, row, run[T](s.a[r], n*s.aNext+k*s.aStride, 1)[0])
			}
		}
	}
	scratch.Return()
}
