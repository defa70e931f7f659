package cpu

import (
	"math/bits"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

func (c backend) Copy(dst, src prim.View) {
	to, from := dst.DType, src.DType
	switch {
	case dst.Numel == 0:
	case to == from && dst.Contiguous && src.Contiguous:
		copyBytes(slice[byte](start(dst), dst.Numel*to.Size()),
			slice[byte](start(src), dst.Numel*to.Size()))
	case to == from:
		copyStrided(dst, src)
	case to.IsComplex():
		prim.CopyComplex(c, dst, src)
	case dst.Numel <= cheapGrain && dst.Contiguous && src.Contiguous:
		convert(dst.Numel, to, start(dst), from, start(src))
	default:
		sweep(cheapGrain, func(n int, p runs) { convert(n, to, p[0], from, p[1]) }, dst, src)
	}
}

func copyStrided(dst, src prim.View) {
	g := newGrid(dst.Layout, src.Layout)
	if across := g.transposedAcross(1); across >= 0 {
		copyTransposed(dst, src, g, across)
		return
	}
	words := wordsOf(dst.DType.Size())
	parallel.For(g.size, cheapGrain/2, func(lo, hi int) {
		g.sheets(lo, hi, func(at offsets, rows, n int) {
			words.copy(g.sheet(0, address(dst, at[0])), g.sheet(1, address(src, at[1])), rows, n)
		})
	})
}

func (wordLoops[T]) copy(dst, src sheet, rows, n int) {
	size := int(unsafe.Sizeof(*new(T)))
	inPairs := n == 2 && dst.step == 1 && src.step == 1 && dst.rowStep%2 == 0 && src.rowStep%2 == 0
	if inPairs && (size == 4 || size == 8) { // such as complex numbers, which move as one word
		move(2*size, rows, dst.first, dst.rowStep/2, src.first, src.rowStep/2)
		return
	}
	if n < fewestMoved && n < rows {
		for i := range n { // a few long loops down the columns beat many short ones
			moveStrided[T](rows, unsafe.Pointer(element[T](dst.first, i*dst.step)), dst.rowStep,
				unsafe.Pointer(element[T](src.first, i*src.step)), src.rowStep)
		}
		return
	}
	if dst.step == 1 && src.step == 1 && min(dst.rowStep, src.rowStep) >= 0 {
		bytes := func(s sheet) []byte { return slice[byte](s.first, ((rows-1)*s.rowStep+n)*size) }
		simd.CopyRows(bytes(dst), bytes(src), dst.rowStep*size, src.rowStep*size, rows, n*size)
		return
	}
	for r := range rows {
		moveWords[T](n, rowOf[T](dst, r), dst.step, rowOf[T](src, r), src.step)
	}
}

//go:noinline
func moveStrided[T any](n int, dst unsafe.Pointer, dstStep int, src unsafe.Pointer, srcStep int) {
	to, from := 0, 0
	for ; n >= 4; n, to, from = n-4, to+4*dstStep, from+4*srcStep {
		out, in := unsafe.Pointer(element[T](dst, to)), unsafe.Pointer(element[T](src, from))
		*(*T)(out) = *(*T)(in)
		*element[T](out, dstStep) = *element[T](in, srcStep)
		*element[T](out, 2*dstStep) = *element[T](in, 2*srcStep)
		*element[T](out, 3*dstStep) = *element[T](in, 3*srcStep)
	}
	for ; n > 0; n, to, from = n-1, to+dstStep, from+srcStep {
		*element[T](dst, to) = *element[T](src, from)
	}
}

// everyOther sets dst[i] = src[2·i], as for one part of complex numbers.
func everyOther[T any](dst []T, src unsafe.Pointer) {
	n := len(dst)
	switch span := 2*n - 1; unsafe.Sizeof(*new(T)) {
	case 2:
		simd.EveryOtherShort(simd.Retype[uint16](dst), slice[uint16](src, span))
	case 4:
		simd.EveryOther(simd.Retype[float32](dst), slice[float32](src, span))
	case 8:
		simd.EveryOther(simd.Retype[float64](dst), slice[float64](src, span))
	default:
		moveStrided[T](n, pointer(dst), 1, src, 2)
	}
}

// reverse copies src backwards.
func reverse[T any](dst, src []T) {
	size := int(unsafe.Sizeof(*new(T)))
	done, n := 0, len(dst)
	switch size {
	case 4:
		simd.Reverse(simd.Retype[float32](dst), simd.Retype[float32](src))
		return
	case 8:
		simd.Reverse(simd.Retype[float64](dst), simd.Retype[float64](src))
		return
	case 1, 2: // four words at a time
		for each := 32 / size; done+each <= n; done += each {
			out, in := unsafe.Add(pointer(dst), done*size), unsafe.Add(pointer(src), (n-done-each)*size)
			storeWord(out, 0, reversedWithin(loadWord(in, 24), size))
			storeWord(out, 8, reversedWithin(loadWord(in, 16), size))
			storeWord(out, 16, reversedWithin(loadWord(in, 8), size))
			storeWord(out, 24, reversedWithin(loadWord(in, 0), size))
		}
	}
	for ; done < n; done++ {
		dst[done] = src[n-1-done]
	}
}

// reversedWithin reverses the elements of one or two bytes that make up word.
func reversedWithin(word uint64, size int) uint64 {
	const even = 0x0000ffff0000ffff
	if size == 1 {
		return bits.ReverseBytes64(word)
	}
	return bits.RotateLeft64(word&even<<16|word>>16&even, 32)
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
