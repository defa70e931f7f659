package gemm

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// Copy sets dst to src, which has its shape. Their dtypes are the same, or one is float32 and the
// other has 16 bits.
func Copy(dst, src Operand) {
	switch {
	case dst.DType == src.DType:
		move(&dst, &src)
	case dst.denseRows() && src.denseRows():
		convertRows(&dst, &src)
	case dst.denseRows() && src.RowStride == 1:
		inStages(src.T(), dst.DType, func(first int, stage Operand) {
			Copy(dst.Block(0, first, dst.Rows, stage.Rows), stage.T())
		})
	case src.denseRows():
		inStages(src, dst.DType, func(first int, stage Operand) {
			Copy(dst.Block(first, 0, stage.Rows, dst.Cols), stage)
		})
	default:
		inStages(src, src.DType, func(first int, stage Operand) {
			Copy(dst.Block(first, 0, stage.Rows, dst.Cols), stage)
		})
	}
}

// inStages shows visit a few rows of m at a time, from row first on, dense and in another dtype.
// They stay in the first-level cache if they can.
func inStages(m Operand, dtype prim.DType, visit func(first int, stage Operand)) {
	const size, leastRows = 4 << 10, 16 // as many rows as a transposition takes at once
	stride := spread(m.Cols, dtype)
	rows := min(roundUp(ceilDiv(size, stride), leastRows), m.Rows)
	room, scratch := borrow(dtype, rows, stride)
	for first := 0; first < m.Rows; first += rows {
		stage := room.Block(0, 0, m.Rows-first, m.Cols)
		Copy(stage, m.Block(first, 0, rows, m.Cols))
		visit(first, stage)
	}
	scratch.Return()
}

func move(dst, src *Operand) {
	switch {
	case dst.ColStride == 1 && src.ColStride == 1:
		for i := range dst.Rows {
			copy(dst.row(i), src.row(i))
		}
	case dst.DType == prim.Float32 && dst.ColStride == 1 && src.RowStride == 1:
		simd.Transpose(elements[float32](dst.Data), dst.RowStride,
			elements[float32](src.Data), src.ColStride, dst.Cols, dst.Rows)
	case dst.DType == prim.Float32:
		moveElements[float32](dst, src)
	case dst.DType == prim.Float64:
		moveElements[float64](dst, src)
	default:
		moveElements[uint16](dst, src)
	}
}

// moveElements takes eight columns at a time, which uses whole cache lines of a transposed source.
func moveElements[T any](dst, src *Operand) {
	to, from := elements[T](dst.Data), elements[T](src.Data)
	step, toStep, fromStep, j := src.ColStride, dst.RowStride, src.RowStride, 0
	for ; dst.ColStride == 1 && j+8 <= dst.Cols; j += 8 {
		for i := range dst.Rows {
			row, x := (*[8]T)(to[i*toStep+j:]), from[i*fromStep+j*step:]
			row[0], row[1], row[2], row[3] = x[0], x[step], x[2*step], x[3*step]
			row[4], row[5], row[6], row[7] = x[4*step], x[5*step], x[6*step], x[7*step]
		}
	}
	for ; j < dst.Cols; j++ {
		for i := range dst.Rows {
			to[i*toStep+j*dst.ColStride] = from[i*fromStep+j*step]
		}
	}
}

// A converter changes the dtype of a block with dense rows. Strides and the gap within a pair are
// in bytes.
type converter func(dst, src *byte, dstStride, srcStride, gap, rows, cols int)

func convertersFor(dst, src *Operand) (vectors, elements converter) {
	switch {
	case src.pairGap != 0:
		return joinPairs, joinPairsGo
	case src.DType == prim.BFloat16 && dst.DType == prim.Float32:
		return widenBFloat16, widenBFloat16Go
	case src.DType == prim.Float16 && dst.DType == prim.Float32:
		return widenFloat16, widenFloat16Go
	case src.DType == prim.Float32 && dst.DType == prim.BFloat16:
		return roundToBFloat16, roundToBFloat16Go
	case src.DType == prim.Float32 && dst.DType == prim.Float16:
		return roundToFloat16, roundToFloat16Go
	}
	panic("gemm: cannot convert " + src.DType.String() + " to " + dst.DType.String())
}

func convertRows(dst, src *Operand) {
	dst.check("the copy")
	src.check("what is copied")
	rows, cols := dst.Rows, dst.Cols
	if dst.RowStride == cols && src.RowStride == cols {
		rows, cols = 1, rows*cols
	}
	convert := func(c converter, first, count int) {
		if count > 0 && rows > 0 {
			c(&dst.Data[first*dst.DType.Size()], &src.Data[first*src.DType.Size()],
				dst.offset(1, 0), src.offset(1, 0), 2*src.pairGap, rows, count)
		}
	}
	vectors, elements := convertersFor(dst, src)
	rest := cols % simd.Lanes()
	convert(vectors, 0, cols-rest)
	convert(elements, cols-rest, rest)
}

// addTo adds src to dst, whose rows are dense.
func addTo(dst, src Operand) {
	if !src.plain(dst.DType) {
		dense, scratch := borrow(dst.DType, src.Rows, src.Cols)
		defer scratch.Return()
		Copy(dense, src)
		src = dense
	}
	for i := range dst.Rows {
		addRun(dst.DType, dst.row(i), dst.row(i), src.row(i))
	}
}

func addRun(dtype prim.DType, dst, a, b []byte) {
	if dtype == prim.Float64 {
		simd.Add(elements[float64](dst), elements[float64](a), elements[float64](b))
	} else {
		simd.Add(elements[float32](dst), elements[float32](a), elements[float32](b))
	}
}
