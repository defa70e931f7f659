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

func (backend) MulConjugate(dst, a, b prim.View) {
	loop := mulConjugate[float32]
	if dst.DType == prim.Complex128 {
		loop = mulConjugate[float64]
	}
	sweep(cheapGrain/2, loop, dst, a, b)
}

func mulConjugate[T simd.Float](n int, p runs) {
	simd.MulConjugate(slice[T](p[0], 2*n), slice[T](p[1], 2*n), slice[T](p[2], 2*n))
}

func (backend) Pair(dst, re, im prim.View) {
	loop := pair[uint32]
	if dst.DType == prim.Complex128 {
		loop = pair[uint64]
	}
	sweep(cheapGrain/2, loop, dst, re, im)
}

func pair[T any](n int, p runs) {
	dst, re, im := slice[[2]T](p[0], n), slice[T](p[1], n), slice[T](p[2], n)
	for i := range dst {
		dst[i] = [2]T{re[i], im[i]}
	}
}
