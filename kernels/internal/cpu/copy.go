package cpu

import (
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/half"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

func (backend) Copy(dst, src prim.View) {
	to, from := dst.DType, src.DType
	switch {
	case dst.Numel == 0:
	case to == from && dst.Contiguous && src.Contiguous:
		copyBytes(slice[byte](start(dst), dst.Numel*to.Size()),
			slice[byte](start(src), dst.Numel*to.Size()))
	case to == from:
		copyStrided(dst, src)
	case dst.Numel <= costlyGrain && dst.Contiguous && src.Contiguous:
		convert(dst.Numel, to, start(dst), from, start(src))
	default:
		sweep(2*costlyGrain, func(n int, p runs) { convert(n, to, p[0], from, p[1]) }, dst, src)
	}
}

func copyStrided(dst, src prim.View) {
	g := newGrid(dst.Layout, src.Layout)
	if across := g.transposedAcross(1); across >= 0 {
		copyTransposed(dst, src, g, across)
		return
	}
	size, dstStep, srcStep := dst.DType.Size(), g.step(0), g.step(1)
	parallel.For(g.size, cheapGrain/2, func(lo, hi int) {
		g.rows(lo, hi, func(at offsets, n int) {
			move(size, n, address(dst, at[0]), dstStep, address(src, at[1]), srcStep)
		})
	})
}

// copyTransposed copies by tiles when dst is contiguous in g's last dimension and src in dimension
// across, so that both use the whole of each cache line that they touch.
func copyTransposed(dst, src prim.View, g grid, across int) {
	const side = 64
	last := len(g.shape) - 1
	rows, columns := g.shape[across], g.shape[last]
	dstStride, srcStride := g.strides[0][across], g.strides[1][last]
	tileRows := min(rows, side*side/min(columns, side))
	tileColumns := min(columns, side*side/min(rows, side))

	// Two more operands count the row and the column at which a tile starts.
	tiles := grid{
		shape: g.shape, strides: append(g.strides, make([]int, last+1), make([]int, last+1)),
	}
	tiles.strides[2][across], tiles.strides[3][last] = 1, 1
	for _, strides := range tiles.strides {
		strides[across] *= tileRows
		strides[last] *= tileColumns
	}
	tiles.shape[across], tiles.shape[last] = parallel.Chunks(rows, tileRows), parallel.Chunks(columns, tileColumns)
	tiles.size = g.size / (rows * columns) * tiles.shape[across] * tiles.shape[last]

	words := wordsOf(dst.DType.Size())
	tiles.each(tileRows*tileColumns/2, func(at offsets) {
		words.transpose(min(tileRows, rows-at[2]), min(tileColumns, columns-at[3]),
			address(dst, at[0]), dstStride, address(src, at[1]), srcStride)
	})
}

// convert changes the dtype of n contiguous elements.
func convert(n int, to prim.DType, dst unsafe.Pointer, from prim.DType, src unsafe.Pointer) {
	switch from {
	case prim.Float32:
		if to.IsHalf() {
			narrow(to, dst, slice[float32](src, n))
		} else {
			convertFrom(to, dst, slice[float32](src, n))
		}
	case prim.Float64:
		convertFrom(to, dst, slice[float64](src, n))
	case prim.Int64:
		convertFrom(to, dst, slice[int64](src, n))
	case prim.Int32:
		convertFrom(to, dst, slice[int32](src, n))
	case prim.Int16:
		convertFrom(to, dst, slice[int16](src, n))
	case prim.Int8:
		convertFrom(to, dst, slice[int8](src, n))
	case prim.Uint8, prim.Bool:
		convertFrom(to, dst, slice[uint8](src, n))
	case prim.Float16, prim.BFloat16:
		if to == prim.Float32 {
			widen(slice[float32](dst, n), from, src)
			return
		}
		wide := parallel.Borrow(n)
		widen(wide.Data, from, src)
		convertFrom(to, dst, wide.Data)
		wide.Return()
	default:
		panic(noKernel(from))
	}
}

func convertFrom[S number](to prim.DType, dst unsafe.Pointer, src []S) {
	n := len(src)
	switch to {
	case prim.Float32:
		convertToFloat(slice[float32](dst, n), src)
	case prim.Float64:
		convertToFloat(slice[float64](dst, n), src)
	case prim.Int64:
		convertToInteger(slice[int64](dst, n), src)
	case prim.Int32:
		convertToInteger(slice[int32](dst, n), src)
	case prim.Int16:
		convertToInteger(slice[int16](dst, n), src)
	case prim.Int8, prim.Uint8: // the same bits
		convertToInteger(slice[uint8](dst, n), src)
	case prim.Bool:
		for i, out := 0, slice[bool](dst, n); i < n; i++ {
			out[i] = src[i] != 0
		}
	case prim.Float16:
		for i, out := 0, slice[half.Float16](dst, n); i < n; i++ {
			out[i] = half.NewFloat16(half.RoundToOdd(float64(src[i])))
		}
	case prim.BFloat16:
		for i, out := 0, slice[half.BFloat16](dst, n); i < n; i++ {
			out[i] = half.NewBFloat16(half.RoundToOdd(float64(src[i])))
		}
	default:
		panic(noKernel(to))
	}
}

func convertToFloat[D constraints.Float, S number](dst []D, src []S) {
	for i, v := range src {
		dst[i] = D(v)
	}
}

// convertToInteger goes through int64, so that a float outside a narrow type wraps alike
// on every processor.
func convertToInteger[D constraints.Integer, S number](dst []D, src []S) {
	for i, v := range src {
		dst[i] = D(int64(v))
	}
}

func widen(dst []float32, from prim.DType, src unsafe.Pointer) {
	switch from {
	case prim.Float16:
		for i, h := range slice[half.Float16](src, len(dst)) {
			dst[i] = h.Float32()
		}
	case prim.BFloat16:
		for i, h := range slice[half.BFloat16](src, len(dst)) {
			dst[i] = h.Float32()
		}
	default:
		panic(noKernel(from))
	}
}

func narrow(to prim.DType, dst unsafe.Pointer, src []float32) {
	switch to {
	case prim.Float16:
		out := slice[half.Float16](dst, len(src))
		for i, v := range src {
			out[i] = half.NewFloat16(v)
		}
	case prim.BFloat16:
		out := slice[half.BFloat16](dst, len(src))
		for i, v := range src {
			out[i] = half.NewBFloat16(v)
		}
	default:
		panic(noKernel(to))
	}
}
