package cpu

import (
	"fmt"
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/kernels/internal/simd"
)

// words are the loops that move elements without reading them as numbers, so only
// their size matters.
type words interface {
	where(n int, dst, condition, a, b unsafe.Pointer)
	copy(dst, src sheet, rows, n int)
	gather(l lookup)
	scatter(l lookup)
	// transpose sets dst[i·dstStride + j] = src[j·srcStride + i] for i < rows and j < columns.
	transpose(rows, columns int, dst unsafe.Pointer, dstStride int, src unsafe.Pointer, srcStride int)
}

// wordsOf returns the loops for elements of size bytes.
func wordsOf(size int) words {
	switch size {
	case 1:
		return integerWords[uint8]{}
	case 2:
		return integerWords[uint16]{}
	case 4:
		return integerWords[uint32]{}
	case 8:
		return integerWords[uint64]{}
	case 16:
		return wordLoops[[2]uint64]{}
	}
	panic(noKernelForSize(size))
}

func noKernelForSize(size int) error { return noKernel(fmt.Sprintf("elements of %d bytes", size)) }

type wordLoops[T any] struct{}

func (wordLoops[T]) where(n int, dst, condition, a, b unsafe.Pointer) {
	out, choices := slice[T](dst, n), [2][]T{slice[T](b, n), slice[T](a, n)}
	for i, holds := range slice[uint8](condition, n) {
		out[i] = choices[holds][i]
	}
}

// integerWords chooses by arithmetic, which is faster.
type integerWords[T constraints.Unsigned] struct{ wordLoops[T] }

func (integerWords[T]) where(n int, dst, condition, a, b unsafe.Pointer) {
	out, x, y := slice[T](dst, n), slice[T](a, n), slice[T](b, n)
	for i, holds := range slice[uint8](condition, n) {
		out[i] = y[i] ^ (x[i]^y[i])&-T(holds) // masks are often random, and a branch would mispredict
	}
}

// move copies n > 0 strided elements of the given size.
func move(size, n int, dst unsafe.Pointer, dstStep int, src unsafe.Pointer, srcStep int) {
	switch {
	case dstStep == 1 && srcStep == 1:
		copy(slice[byte](dst, n*size), slice[byte](src, n*size))
	case size == 4:
		moveWords[uint32](n, dst, dstStep, src, srcStep)
	case size == 8:
		moveWords[uint64](n, dst, dstStep, src, srcStep)
	case size == 2:
		moveWords[uint16](n, dst, dstStep, src, srcStep)
	case size == 1:
		moveWords[uint8](n, dst, dstStep, src, srcStep)
	case size == 16:
		moveWords[[2]uint64](n, dst, dstStep, src, srcStep)
	default:
		panic(noKernelForSize(size))
	}
}

func moveWords[T any](n int, dst unsafe.Pointer, dstStep int, src unsafe.Pointer, srcStep int) {
	switch {
	case dstStep == 1 && srcStep == 1:
		copy(slice[T](dst, n), slice[T](src, n))
	case dstStep == 1 && srcStep == 0:
		fill(slice[T](dst, n), *(*T)(src))
	case dstStep == 1 && srcStep == -1:
		reverse(slice[T](dst, n), slice[T](unsafe.Pointer(element[T](src, 1-n)), n))
	case dstStep == 1 && srcStep == 2 && n > 2*simd.Lanes():
		everyOther(slice[T](dst, n), src)
	default:
		moveStrided[T](n, dst, dstStep, src, srcStep)
	}
}

// repeatStart fills x with copies of its first n elements, doubling them as it goes.
func repeatStart[T any](x []T, n int) {
	for n < len(x) {
		n += copy(x[n:], x[:n])
	}
}

// fill doubles a short prefix where there is no SIMD loop, to reach the speed of copy.
func fill[T any](dst []T, value T) {
	if unsafe.Sizeof(value) == 4 {
		simd.Fill(slice[float32](pointer(dst), len(dst)), *(*float32)(unsafe.Pointer(&value)))
		return
	}
	if unsafe.Sizeof(value) == 8 {
		simd.Fill(slice[float64](pointer(dst), len(dst)), *(*float64)(unsafe.Pointer(&value)))
		return
	}
	done := min(len(dst), 16)
	for i := range dst[:done] {
		dst[i] = value
	}
	for done < len(dst) {
		done += copy(dst[done:], dst[:min(done, stageLength)])
	}
}
