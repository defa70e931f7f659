package vision

import (
	"math"
	"unsafe"
)

// cell is the element that lies offset elements from base.
func cell(base *float32, offset int) *float32 {
	return (*float32)(unsafe.Add(unsafe.Pointer(base), 4*offset))
}

func addProductsGo(
	dst *float32, dstStride int, a *float32, aStride int, b *float32, bStride, rows, n int,
) {
	for r := range rows {
		for c := range n {
			*cell(dst, r*dstStride+c) += *cell(a, r*aStride+c) * *cell(b, r*bStride+c)
		}
	}
}

func addMomentsGo(sums, products, a, aCenter, b, bCenter *float32, rows, n int) {
	for r := range rows {
		for c := range n {
			centered := *cell(a, r*n+c) - *cell(aCenter, c)
			*cell(sums, c) += centered
			*cell(products, c) += centered * (*cell(b, r*n+c) - *cell(bCenter, c))
		}
	}
}

func rescaleGo(dst, x, center, scale, shift *float32, rows, n int) {
	for r := range rows {
		for c := range n {
			*cell(dst, r*n+c) = (*cell(x, r*n+c)-*cell(center, c))**cell(scale, c) + *cell(shift, c)
		}
	}
}

func rescalePlusGo(dst, x, center, scale, shift, dy, gain *float32, rows, n int) {
	rescaleGo(dst, x, center, scale, shift, rows, n)
	addProductsGo(dst, n, dy, n, gain, 0, rows, n)
}

// firstLargest returns the value and the offset of the tap that wins a window.
func firstLargest(x *float32, rows, rowStride, columns, columnStride int) (largest float32, at int) {
	largest = float32(math.Inf(-1))
	for tap := range rows * columns {
		offset := tap/columns*rowStride + tap%columns*columnStride
		if v := *cell(x, offset); math.IsNaN(float64(v)) {
			return v, offset
		} else if v > largest {
			largest, at = v, offset
		}
	}
	return largest, at
}

func windowMaxGo(dst, x *float32, rows, rowStride, columns, columnStride, n int) {
	for c := range n {
		*cell(dst, c), _ = firstLargest(cell(x, c), rows, rowStride, columns, columnStride)
	}
}

func windowMaxGradGo(dx, dy, x *float32, rows, rowStride, columns, columnStride, n int) {
	if rows*columns == 0 {
		return
	}
	for c := range n {
		_, at := firstLargest(cell(x, c), rows, rowStride, columns, columnStride)
		*cell(dx, at+c) += *cell(dy, c)
	}
}
