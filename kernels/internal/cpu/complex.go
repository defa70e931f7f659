package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

func (backend) MulComplex(dst, a, b prim.View) {
	loop := mulComplex[float32]
	if dst.DType == prim.Complex128 {
		loop = mulComplex[float64]
	}
	sweep(cheapGrain/2, loop, dst, a, b)
}

func mulComplex[T simd.Float](n int, p runs) {
	simd.MulComplex(slice[T](p[0], 2*n), slice[T](p[1], 2*n), slice[T](p[2], 2*n))
}
