package cpu

import (
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/prim"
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
	prim.Float32:  float32Loops,
	prim.Float64:  float64Loops,
	prim.Float16:  halfLoops{prim.Float16},
	prim.BFloat16: halfLoops{prim.BFloat16},
	prim.Int64:    integerLoops[int64]{},
	prim.Int32:    integerLoops[int32]{},
	prim.Int16:    integerLoops[int16]{},
	prim.Int8:     integerLoops[int8]{},
	prim.Uint8:    integerLoops[uint8]{},
	prim.Bool:     integerLoops[uint8]{},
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
