package simd

import "unsafe"

// CopyRows copies rows of width bytes, which start so many bytes apart and do not overlap.
func CopyRows(dst, src []byte, dstStride, srcStride, rows, width int) {
	if rows <= 0 || width <= 0 {
		return
	}
	_, _ = dst[(rows-1)*dstStride:][width-1], src[(rows-1)*srcStride:][width-1]
	if width < 4*Lanes() {
		copyRowsGo(&dst[0], &src[0], dstStride, srcStride, rows, width)
	} else {
		copyRows(&dst[0], &src[0], dstStride, srcStride, rows, width)
	}
}

func copyRowsGo(dst, src *uint8, dstStride, srcStride, rows, width int) {
	to, from := unsafe.Slice(dst, (rows-1)*dstStride+width), unsafe.Slice(src, (rows-1)*srcStride+width)
	for r := range rows {
		copy(to[r*dstStride:][:width], from[r*srcStride:])
	}
}
