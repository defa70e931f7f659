package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

func (backend) BinaryComplex(op prim.BinaryOp, dst, a, b prim.View) {
	loop := complexLoop[float32]
	if dst.DType == prim.Complex128 {
		loop = complexLoop[float64]
	}
	sweep(cheapGrain/2, func(n int, p runs) { loop(op, n, p) }, dst, a, b)
}

func complexLoop[T simd.Float](op prim.BinaryOp, n int, p runs) {
	switch dst, a, b := slice[T](p[0], 2*n), slice[T](p[1], 2*n), slice[T](p[2], 2*n); op {
	case prim.Mul:
		simd.MulComplex(dst, a, b)
	case prim.Div:
		simd.DivComplex(dst, a, b)
	default:
		panic(noKernel(op))
	}
}
