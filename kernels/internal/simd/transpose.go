package simd

import (
	"math/bits"
	"unsafe"
)

// Transpose sets dst[j·dstStride + i] = src[i·srcStride + j] for i < rows and j < cols. Strides
// count elements and are not negative. The two must not overlap.
func Transpose[T Float](dst []T, dstStride int, src []T, srcStride, rows, cols int) {
	if rows == 0 || cols == 0 {
		return
	}
	_, _ = dst[(cols-1)*dstStride+rows-1], src[(rows-1)*srcStride+cols-1]
	lanes := Lanes()
	if rows < lanes || cols < 4 {
		transposeElements(dst, dstStride, src, srcStride, rows, cols)
		return
	}
	// Each strip writes part of a cache line in every row of dst, so a block has only as many rows
	// as stay in the cache. It holds eight lines that are a multiple of 4 KiB apart.
	block := min(8<<10>>bits.TrailingZeros(uint(dstStride|1<<10)), 128)
	// A ragged edge is done by a last strip that overlaps the one before.
	for j := 0; j < cols; {
		j = min(j, cols-4)
		width := min(block, (cols-j)&^3)
		for i := 0; i < rows; i += lanes {
			top := min(i, rows-lanes)
			to := (*float32)(unsafe.Pointer(&dst[j*dstStride+top]))
			from := (*float32)(unsafe.Pointer(&src[top*srcStride+j]))
			if Is32[T]() {
				transposeStrip(to, dstStride, from, srcStride, width)
			} else {
				transposePairs(to, 2*dstStride, from, 2*srcStride, width)
			}
		}
		j += width
	}
}

func transposeElements[T Float](dst []T, dstStride int, src []T, srcStride, rows, cols int) {
	for i := range rows {
		for j, v := range src[i*srcStride:][:cols] {
			dst[j*dstStride+i] = v
		}
	}
}

func transposeStripGo(dst *float32, dstStride int, src *float32, srcStride, cols int) {
	rows := Lanes()
	transposeElements(unsafe.Slice(dst, (cols-1)*dstStride+rows), dstStride,
		unsafe.Slice(src, (rows-1)*srcStride+cols), srcStride, rows, cols)
}

func transposePairsGo(dst *float32, dstStride int, src *float32, srcStride, cols int) {
	rows, dstStride, srcStride := Lanes(), dstStride/2, srcStride/2
	to := unsafe.Slice((*float64)(unsafe.Pointer(dst)), (cols-1)*dstStride+rows)
	from := unsafe.Slice((*float64)(unsafe.Pointer(src)), (rows-1)*srcStride+cols)
	transposeElements(to, dstStride, from, srcStride, rows, cols)
}
