package cpu

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

// halfLoops widens its operands a piece at a time, runs the loops of float32 and rounds the result.
type halfLoops struct{ dtype prim.DType }

func (h halfLoops) unary(op prim.UnaryOp, n int, dst, x unsafe.Pointer) {
	h.inPieces(n, dst, h.dtype, x, nil, func(n int, dst, x, _ unsafe.Pointer) {
		float32Loops.unary(op, n, dst, x)
	})
}

func (h halfLoops) binary(op prim.BinaryOp, n int, dst, a, b unsafe.Pointer) {
	h.inPieces(n, dst, op.Result(h.dtype), a, b, func(n int, dst, a, b unsafe.Pointer) {
		float32Loops.binary(op, n, dst, a, b)
	})
}

func (h halfLoops) binaryScalar(op prim.BinaryOp, n int, dst, a unsafe.Pointer, b prim.Scalar) {
	h.inPieces(n, dst, op.Result(h.dtype), a, nil, func(n int, dst, a, _ unsafe.Pointer) {
		float32Loops.binaryScalar(op, n, dst, a, b)
	})
}

// inPieces takes a nil b for a loop of one operand.
func (h halfLoops) inPieces(
	n int, dst unsafe.Pointer, result prim.DType, a, b unsafe.Pointer,
	loop func(n int, dst, a, b unsafe.Pointer),
) {
	scratch := parallel.Borrow(2 * stageLength)
	for done := 0; done < n; done += stageLength {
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
