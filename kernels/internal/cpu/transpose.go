package cpu

import (
	"encoding/binary"
	"unsafe"

	"github.com/strut/strut/kernels/internal/simd"
)

func (w wordLoops[T]) transpose(
	rows, columns int, dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride int,
) {
	size := int(unsafe.Sizeof(*new(T)))
	if min(rows, columns) < 4 {
		w.copy(sheet{dst, dstStride, 1}, sheet{src, 1, srcStride}, rows, columns)
		return
	}
	if size == 4 {
		simd.Transpose(slice[float32](dst, (rows-1)*dstStride+columns), dstStride,
			slice[float32](src, (columns-1)*srcStride+rows), srcStride, columns, rows)
		return
	}
	if size == 8 && columns >= simd.Lanes() {
		simd.Transpose(slice[float64](dst, (rows-1)*dstStride+columns), dstStride,
			slice[float64](src, (columns-1)*srcStride+rows), srcStride, columns, rows)
		return
	}
	// A ragged edge is done by a last strip that overlaps the one before.
	for i := 0; i < rows; i += 4 {
		i = min(i, rows-4)
		out, in := unsafe.Add(dst, i*dstStride*size), unsafe.Add(src, i*size)
		if size == 2 {
			transposeShorts(out, 2*dstStride, in, 2*srcStride, columns)
		} else {
			transposeFourRows[T](out, dstStride, in, srcStride, columns)
		}
	}
}

//go:noinline
func transposeFourRows[T any](
	dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride, n int,
) {
	row := func(i int) []T { return unsafe.Slice(element[T](dst, i*dstStride), n) }
	a, b, c, d := row(0), row(1)[:n], row(2)[:n], row(3)[:n]
	for j := range a {
		in := (*[4]T)(unsafe.Pointer(element[T](src, j*srcStride)))
		a[j], b[j], c[j], d[j] = in[0], in[1], in[2], in[3]
	}
}

// transposeShorts fills four rows of n 16-bit elements, by squares that fit in four words.
// Its strides count bytes.
func transposeShorts(dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride, n int) {
	const evenShorts, lowHalf = 0x0000ffff0000ffff, 0x00000000ffffffff
	for j := 0; j < n; j += 4 {
		j = min(j, n-4)
		in, out := unsafe.Add(src, j*srcStride), unsafe.Add(dst, 2*j)
		a, b := swapBits(loadWord(in, 0), loadWord(in, srcStride), 16, evenShorts)
		c, d := swapBits(loadWord(in, 2*srcStride), loadWord(in, 3*srcStride), 16, evenShorts)
		a, c = swapBits(a, c, 32, lowHalf)
		b, d = swapBits(b, d, 32, lowHalf)
		storeWord(out, 0, a)
		storeWord(out, dstStride, b)
		storeWord(out, 2*dstStride, c)
		storeWord(out, 3*dstStride, d)
	}
}

// swapBits exchanges the bits of b under mask with those of a that lie shift higher.
func swapBits(a, b uint64, shift int, mask uint64) (_, _ uint64) {
	differing := (a>>shift ^ b) & mask
	return a ^ differing<<shift, b ^ differing
}

func loadWord(p unsafe.Pointer, offset int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p, offset))[:])
}

func storeWord(p unsafe.Pointer, offset int, word uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(p, offset))[:], word)
}
