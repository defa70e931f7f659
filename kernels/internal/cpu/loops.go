package cpu

import (
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

type number interface {
	constraints.Integer | constraints.Float
}

// loops is the arithmetic of one dtype on n contiguous elements.
type loops interface {
	unary(op prim.UnaryOp, n int, dst, x unsafe.Pointer)
	binary(op prim.BinaryOp, n int, dst, a, b unsafe.Pointer)
	binaryScalar(op prim.BinaryOp, n int, dst, a unsafe.Pointer, b prim.Scalar)
}

func loopsOf(dtype prim.DType) loops {
	if dtypeLoops[dtype] == nil {
		panic(noKernel(dtype))
	}
	return dtypeLoops[dtype]
}

var dtypeLoops = [prim.DTypeCount]loops{
	prim.Float32:  float32Loops{},
	prim.Float64:  floatLoops[float64]{},
	prim.Float16:  halfLoops{prim.Float16},
	prim.BFloat16: halfLoops{prim.BFloat16},
	prim.Int64:    integerLoops[int64]{},
	prim.Int32:    integerLoops[int32]{},
	prim.Int16:    integerLoops[int16]{},
	prim.Int8:     integerLoops[int8]{},
	prim.Uint8:    integerLoops[uint8]{},
	prim.Bool:     integerLoops[uint8]{},
}

// unaryNumbers does the ops that every type has.
func unaryNumbers[T number](op prim.UnaryOp, dst, x []T) {
	dst = dst[:len(x)]
	switch op {
	case prim.Neg:
		for i, v := range x {
			dst[i] = -v
		}
	case prim.Abs:
		for i, v := range x {
			dst[i] = max(v, 0) - min(v, 0)
		}
	case prim.Sign:
		for i, v := range x {
			dst[i] = T(oneIf(v > 0)) - T(oneIf(v < 0))
		}
	case prim.ReLU:
		for i, v := range x {
			dst[i] = max(v, 0)
		}
	default:
		panic(noKernel(op))
	}
}

func oneIf(holds bool) uint8 {
	if holds {
		return 1
	}
	return 0
}

// binaryNumbers does the ops that are spelt alike in every type.
func binaryNumbers[T number](op prim.BinaryOp, out unsafe.Pointer, a, b []T) {
	b = b[:len(a)]
	if op.Compares() {
		compare(op, slice[bool](out, len(a)), a, b)
		return
	}
	switch dst := slice[T](out, len(a)); op {
	case prim.Add:
		for i, v := range a {
			dst[i] = v + b[i]
		}
	case prim.Sub:
		for i, v := range a {
			dst[i] = v - b[i]
		}
	case prim.Mul:
		for i, v := range a {
			dst[i] = v * b[i]
		}
	case prim.Div:
		for i, v := range a {
			dst[i] = v / b[i]
		}
	case prim.Maximum:
		for i, v := range a {
			dst[i] = max(v, b[i])
		}
	case prim.Minimum:
		for i, v := range a {
			dst[i] = min(v, b[i])
		}
	default:
		panic(noKernel(op))
	}
}

func compare[T number](op prim.BinaryOp, dst []bool, a, b []T) {
	dst, b = dst[:len(a)], b[:len(a)]
	switch op {
	case prim.Eq:
		for i, v := range a {
			dst[i] = v == b[i]
		}
	case prim.Ne:
		for i, v := range a {
			dst[i] = v != b[i]
		}
	case prim.Lt:
		for i, v := range a {
			dst[i] = v < b[i]
		}
	case prim.Le:
		for i, v := range a {
			dst[i] = v <= b[i]
		}
	default:
		panic(noKernel(op))
	}
}

// binaryRepeated runs a binary loop with b repeated in a buffer.
func binaryRepeated[T number](l loops, op prim.BinaryOp, n int, dst, a unsafe.Pointer, b T) {
	scratch, repeated := borrow[T](stageLength)
	repeated = repeated[:min(n, stageLength)]
	fill(repeated, b)
	size := int(unsafe.Sizeof(b))
	dstSize := size
	if op.Compares() {
		dstSize = 1
	}
	for done := 0; done < n; done += stageLength {
		l.binary(op, min(stageLength, n-done), unsafe.Add(dst, done*dstSize),
			unsafe.Add(a, done*size), pointer(repeated))
	}
	scratch.Return()
}

type integerLoops[T constraints.Integer] struct{}

func (integerLoops[T]) unary(op prim.UnaryOp, n int, dst, x unsafe.Pointer) {
	unaryNumbers(op, slice[T](dst, n), slice[T](x, n))
}

func (integerLoops[T]) binary(op prim.BinaryOp, n int, dst, a, b unsafe.Pointer) {
	switch x, y := slice[T](a, n), slice[T](b, n); op {
	case prim.Remainder:
		zip(slice[T](dst, n), x, y, integerRemainder)
	case prim.Pow:
		zip(slice[T](dst, n), x, y, integerPower)
	default:
		binaryNumbers(op, dst, x, y)
	}
}

func (l integerLoops[T]) binaryScalar(op prim.BinaryOp, n int, dst, a unsafe.Pointer, b prim.Scalar) {
	binaryRepeated(l, op, n, dst, a, T(b.Int))
}

// zip applies f in the widest type of T's kind.
func zip[T, Wide number](dst, a, b []T, f func(a, b Wide) Wide) {
	for i, v := range a {
		dst[i] = T(f(Wide(v), Wide(b[i])))
	}
}

func integerRemainder(a, b int64) int64 {
	if b == 0 {
		return 0
	}
	r := a % b
	if r != 0 && (r < 0) != (b < 0) {
		r += b
	}
	return r
}

func integerPower(base, exponent int64) int64 {
	if exponent < 0 {
		if base != 1 && base != -1 {
			return 0
		}
		exponent &= 1
	}
	power := int64(1)
	for ; exponent > 0; exponent >>= 1 {
		if exponent&1 == 1 {
			power *= base
		}
		base *= base
	}
	return power
}

// halfLoops widens its operands, runs the loops of float32 and rounds the result.
type halfLoops struct{ dtype prim.DType }

func (h halfLoops) widened(n int, src unsafe.Pointer) *parallel.Scratch {
	wide := parallel.Borrow(n)
	widen(wide.Data, h.dtype, src)
	return wide
}

func (h halfLoops) unary(op prim.UnaryOp, n int, dst, x unsafe.Pointer) {
	wide := h.widened(n, x)
	defer wide.Return()
	float32Loops{}.unary(op, n, pointer(wide.Data), pointer(wide.Data))
	narrow(h.dtype, dst, wide.Data)
}

func (h halfLoops) binary(op prim.BinaryOp, n int, dst, a, b unsafe.Pointer) {
	wide := h.widened(n, b)
	defer wide.Return()
	h.withWide(op, n, dst, a, func(dst, a unsafe.Pointer) {
		float32Loops{}.binary(op, n, dst, a, pointer(wide.Data))
	})
}

func (h halfLoops) binaryScalar(op prim.BinaryOp, n int, dst, a unsafe.Pointer, b prim.Scalar) {
	h.withWide(op, n, dst, a, func(dst, a unsafe.Pointer) {
		float32Loops{}.binaryScalar(op, n, dst, a, b)
	})
}

func (h halfLoops) withWide(
	op prim.BinaryOp, n int, dst, a unsafe.Pointer, loop func(dst, a unsafe.Pointer),
) {
	wide := h.widened(n, a)
	defer wide.Return()
	if op.Compares() {
		loop(dst, pointer(wide.Data))
		return
	}
	loop(pointer(wide.Data), pointer(wide.Data))
	narrow(h.dtype, dst, wide.Data)
}
