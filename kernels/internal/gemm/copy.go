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
			row, at := (*[8]T)(to[i*toStep+j:]), i*fromStep+j*step
			row[0], row[1], row[2], row[3] = from[at], from[at+step], from[at+2*step], from[at+3*step]
			at += 4 * step
			row[4], row[5], row[6], row[7] = from[at], from[at+step], from[at+2*step], from[at+3*step]
		}
	}
	for ; j < dst.Cols; j++ {
		for i := range dst.Rows {
			to[i*toStep+j*dst.ColStride] = from[i*fromStep+j*step]
		}
	}
}

func convertRows(dst, src *Operand) {
	if dst.RowStride == dst.Cols && src.RowStride == src.Cols && src.pairGap == 0 {
		dst.Rows, dst.Cols, src.Cols = 1, dst.Rows*dst.Cols, src.Rows*src.Cols
	}
	for i := range dst.Rows {
		switch to, from := dst.row(i), src.row(i); {
		case src.pairGap != 0:
			second := src.Data[src.offset(i, 0)+2*src.pairGap:][:len(from)]
			interleave(elements[float32](to), elements[uint16](from), elements[uint16](second))
		case src.DType == prim.BFloat16:
			simd.FromBFloat16(elements[float32](to), elements[uint16](from))
		case src.DType == prim.Float16:
			simd.FromFloat16(elements[float32](to), elements[uint16](from))
		case dst.DType == prim.BFloat16:
			simd.ToBFloat16(elements[uint16](to), elements[float32](from))
		case dst.DType == prim.Float16:
			simd.ToFloat16(elements[uint16](to), elements[float32](from))
		default:
			panic("gemm: cannot mix " + src.DType.String() + " and " + dst.DType.String())
		}
	}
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
