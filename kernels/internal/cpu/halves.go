package cpu

import (
	"math"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// halfLoops widens its operands a piece at a time, runs the loops of float32 and rounds the result.
// The simplest ops first take as many pairs of elements as they can without that.
type halfLoops struct{ dtype prim.DType }

// signs has the sign bits of a pair.
const signs = 0x80008000

var (
	bfloat16Binaries = [prim.BinaryOpCount]func(dst, a, b []uint32){
		prim.Add: simd.AddPairs, prim.Sub: simd.SubPairs,
		prim.Mul: simd.MulPairs, prim.Div: simd.DivPairs,
	}
	bfloat16Scalars = [prim.BinaryOpCount]func(dst, a []uint32, b float32){
		prim.Add: simd.AddScalarPairs, prim.Mul: simd.MulScalarPairs,
	}
)

func (h halfLoops) unary(op prim.UnaryOp, n int, dst, x unsafe.Pointer) {
	pairs := wholeWords(2 * n)
	switch out, in := slice[uint32](dst, pairs), slice[uint32](x, pairs); op {
	case prim.Neg:
		simd.MaskBits(out, in, math.MaxUint32, signs)
	case prim.Abs:
		simd.MaskBits(out, in, math.MaxUint32-signs, 0)
	default:
		pairs = 0
	}
	h.inPieces(2*pairs, n, dst, h.dtype, x, nil, func(n int, dst, x, _ unsafe.Pointer) {
		float32Loops.unary(op, n, dst, x)
	})
}

func (h halfLoops) binary(op prim.BinaryOp, n int, dst, a, b unsafe.Pointer) {
	pairs := 0
	if loop := h.onPairs(op); loop != nil {
		pairs = wholeWords(2 * n)
		loop(slice[uint32](dst, pairs), slice[uint32](a, pairs), slice[uint32](b, pairs))
	}
	h.inPieces(2*pairs, n, dst, op.Result(h.dtype), a, b, func(n int, dst, a, b unsafe.Pointer) {
		float32Loops.binary(op, n, dst, a, b)
	})
}

func (h halfLoops) onPairs(op prim.BinaryOp) func(dst, a, b []uint32) {
	switch {
	case op == prim.CopySign:
		return func(dst, a, b []uint32) { simd.MergeBits(dst, a, b, signs) }
	case h.dtype == prim.BFloat16:
		return bfloat16Binaries[op]
	}
	return nil
}

func (h halfLoops) binaryScalar(op prim.BinaryOp, n int, dst, a unsafe.Pointer, b prim.Scalar) {
	pairs := 0
	if loop := bfloat16Scalars[op]; loop != nil && h.dtype == prim.BFloat16 && !math.IsNaN(b.Float) {
		pairs = wholeWords(2 * n)
		loop(slice[uint32](dst, pairs), slice[uint32](a, pairs), float32(b.Float))
	}
	h.inPieces(2*pairs, n, dst, op.Result(h.dtype), a, nil, func(n int, dst, a, _ unsafe.Pointer) {
		float32Loops.binaryScalar(op, n, dst, a, b)
	})
}

// inPieces does the elements from first to n. It takes a nil b for a loop of one operand.
func (h halfLoops) inPieces(
	first, n int, dst unsafe.Pointer, result prim.DType, a, b unsafe.Pointer,
	loop func(n int, dst, a, b unsafe.Pointer),
) {
	if first == n {
		return
	}
	scratch := parallel.Borrow(2 * stageLength)
	for done := first; done < n; done += stageLength {
		n := min(stageLength, n-done)
		x, y := scratch.Data[:n], scratch.Data[stageLength:][:n]
		widen(x, h.dtype, unsafe.Add(a, 2*done))
		if b != nil {
			widen(y, h.dtype, unsafe.Add(b, 2*done))
		}
		if result == prim.Bool {
			loop(n, unsafe.Add(dst, done), pointer(x), pointer(y))
			continue
		}
		loop(n, pointer(x), pointer(x), pointer(y))
		narrow(h.dtype, unsafe.Add(dst, 2*done), x)
	}
	scratch.Return()
}
