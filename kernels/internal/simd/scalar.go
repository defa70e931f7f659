package simd

import (
	"unsafe"

	"github.com/strut/strut/kernels/internal/parallel"
)

// apply and zip make twins from functions of float64.

func apply[T Float](dst, x []T, f func(float64) float64) {
	for i := range dst {
		dst[i] = T(f(float64(x[i])))
	}
}

func zip[T Float](dst, a, b []T, f func(a, b float64) float64) {
	for i := range dst {
		dst[i] = T(f(float64(a[i]), float64(b[i])))
	}
}

// complete1 and complete2 run a routine that gives NaN for rare and hard arguments, such as the
// sine of 10²⁰, and then ask f for those elements.

func complete1[T Float](dst, x []T, routine func(dst, x []T), f func(x float64) float64) {
	complete2(dst, x, x, func(dst, x, _ []T) { routine(dst, x) },
		func(x, _ float64) float64 { return f(x) })
}

func complete2[T Float](dst, a, b []T, routine func(dst, a, b []T), f func(a, b float64) float64) {
	const piece = 512
	scratch := parallel.Borrow(2 * piece) // dst may be a or b
	defer scratch.Return()
	for len(dst) > 0 {
		results := unsafe.Slice((*T)(unsafe.Pointer(&scratch.Data[0])), min(piece, len(dst)))
		routine(results, a, b)
		if total := Sum(results); total != total {
			for i, v := range results {
				if v != v {
					results[i] = T(f(float64(a[i]), float64(b[i])))
				}
			}
		}
		n := copy(dst, results)
		dst, a, b = dst[n:], a[n:], b[n:]
	}
}
