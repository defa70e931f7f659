package cpu

import (
	"math"
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

type integerLoops[T constraints.Integer] struct{}

func (integerLoops[T]) unary(op prim.UnaryOp, n int, out, in unsafe.Pointer) {
	dst, x := slice[T](out, n), slice[T](in, n)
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
	case prim.BitwiseNot:
		size := int(unsafe.Sizeof(T(0)))
		words := wholeWords(n * size)
		const all = math.MaxUint32
		simd.MaskBits(slice[uint32](out, words), slice[uint32](in, words), all, all)
		for i := 4 * words / size; i < n; i++ {
			dst[i] = ^x[i]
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

var longLoops = [prim.BinaryOpCount]func(dst, a, b []int64){
	prim.Add: simd.AddLongs, prim.Sub: simd.SubLongs,
	prim.ShiftLeft: simd.ShiftLongsLeft, prim.ShiftRight: simd.ShiftLongsRight,
}

// simpleBinary does the ops that are one of Go's operators.
func simpleBinary[T constraints.Integer](op prim.BinaryOp, out unsafe.Pointer, a, b []T) {
	b = b[:len(a)]
	if op.Compares() {
		compare(op, slice[bool](out, len(a)), a, b)
		return
	}
	if loop := longLoops[op]; loop != nil && unsafe.Sizeof(T(0)) == 8 {
		loop(slice[int64](out, len(a)), simd.Retype[int64](a), simd.Retype[int64](b))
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
	case prim.ShiftLeft:
		for i, v := range a {
			dst[i] = v << uint64(b[i])
		}
	case prim.ShiftRight:
		for i, v := range a {
			dst[i] = v >> uint64(b[i])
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

func (integerLoops[T]) binary(op prim.BinaryOp, n int, dst, a, b unsafe.Pointer) {
	switch x, y := slice[T](a, n), slice[T](b, n); op {
	case prim.Remainder:
		zip(slice[T](dst, n), x, y, integerRemainder)
	case prim.Fmod:
		zip(slice[T](dst, n), x, y, integerFmod)
	case prim.FloorDivide:
		zip(slice[T](dst, n), x, y, integerFloorDivide)
	case prim.BitwiseAnd, prim.BitwiseOr, prim.BitwiseXor:
		bitwise(op, n*int(unsafe.Sizeof(T(0))), dst, a, b)
	case prim.Pow:
		zip(slice[T](dst, n), x, y, integerPower)
	default:
		simpleBinary(op, dst, x, y)
	}
}

func (l integerLoops[T]) binaryScalar(op prim.BinaryOp, n int, dst, a unsafe.Pointer, b prim.Scalar) {
	binaryRepeated(l, op, n, dst, a, T(b.Int))
}

// bitwise takes whole words, and then the last bytes.
func bitwise(op prim.BinaryOp, bytes int, dst, a, b unsafe.Pointer) {
	differ, both := -uint32(oneIf(op != prim.BitwiseAnd)), -uint32(oneIf(op != prim.BitwiseXor))
	n := wholeWords(bytes)
	simd.Bitwise(slice[uint32](dst, n), slice[uint32](a, n), slice[uint32](b, n), differ, both)
	out, x, y := slice[byte](dst, bytes), slice[byte](a, bytes), slice[byte](b, bytes)
	for i := 4 * n; i < bytes; i++ {
		out[i] = (x[i]^y[i])&byte(differ) | x[i]&y[i]&byte(both)
	}
}

// wholeWords is how many 32-bit words of a run of smaller elements package simd may take. They
// need not be aligned, which only its assembly is sure to allow.
func wholeWords(bytes int) int {
	if simd.Path() == simd.Go {
		return 0
	}
	return bytes / 4
}

func zip[T constraints.Integer](dst, a, b []T, f func(a, b int64) int64) {
	for i, v := range a {
		dst[i] = T(f(int64(v), int64(b[i])))
	}
}

func integerFmod(a, b int64) int64 {
	if b == 0 {
		return 0
	}
	return a % b
}

func integerFloorDivide(a, b int64) int64 {
	if b == 0 {
		return 0
	}
	return a/b - int64(oneIf(a%b != 0 && (a < 0) != (b < 0)))
}

func integerRemainder(a, b int64) int64 {
	r := integerFmod(a, b)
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
