package cpu

import (
	"runtime"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/gemm"
	"github.com/strut/strut/kernels/internal/parallel"
)

var _ prim.PackKernels = Backend

func (c backend) MatMul(dst, a, b, bias prim.View, mode prim.WriteMode) {
	switch {
	case dst.Numel == 0:
	case a.Numel == 0:
		c.startFromBias(dst, bias, mode)
	case !dst.DType.IsFloat():
		panic(noKernel(dst.DType))
	case isTallAndThin(dst, b):
		c.matMulInStrips(dst, a, b, bias, mode)
	case areSmall(dst, a, b):
		c.matMulSmall(dst, a, b, bias, mode)
	case dst.Shape[0] == 1:
		product(dst, a, b, bias, mode, 0).Run()
	default:
		matMulBatch(dst, a, b, bias, mode)
	}
}

// startFromBias leaves in dst all of the result but the product.
func (c backend) startFromBias(dst, bias prim.View, mode prim.WriteMode) {
	switch {
	case bias.Present() && mode == prim.Accumulate:
		c.Binary(prim.Add, dst, dst, bias.With(bias.Broadcast(dst.Shape)))
	case bias.Present():
		c.Copy(dst, bias.With(bias.Broadcast(dst.Shape)))
	case mode == prim.Overwrite:
		c.Fill(dst, prim.Scalar{})
	}
}

// bytesOf returns v's memory from its first element to its last.
func bytesOf(v prim.View) []byte { return slice[byte](start(v), v.Span()*v.DType.Size()) }

// operand returns matrix i of a batch.
func operand(v prim.View, i int) gemm.Operand {
	return gemm.Operand{
		Data: bytesOf(v)[i*v.Strides[0]*v.DType.Size():], DType: v.DType,
		Rows: v.Shape[1], Cols: v.Shape[2], RowStride: v.Strides[1], ColStride: v.Strides[2],
	}
}

// matrix is operand for float32.
func matrix(v prim.View, i int) gemm.Matrix { return operand(v, i).Matrix() }

// product describes product i of a batch.
func product(dst, a, b, bias prim.View, mode prim.WriteMode, i int) gemm.Mixed {
	p := gemm.Mixed{
		C: operand(dst, i), A: operand(a, i), B: operand(b, i), Accumulate: mode == prim.Accumulate,
	}
	if bias.Present() {
		p.Bias = gemm.Operand{
			Data: bytesOf(bias), DType: bias.DType,
			Rows: 1, Cols: bias.Numel, ColStride: bias.Strides[0],
		}
	}
	return p
}

// taskProducts is the multiply-adds that are worth handing to another core.
const taskProducts = 1 << 17

// matMulBatch gives each core whole products, unless they are few and large. Both ways give
// the same bits.
func matMulBatch(dst, a, b, bias prim.View, mode prim.WriteMode) {
	const largeProducts = 1 << 24
	batch := dst.Shape[0]
	// Reading b costs as much as some rows of a.
	products := (a.Shape[1] + 8) * a.Shape[2] * b.Shape[2]
	grain, run := taskProducts/products, gemm.Mixed.RunSerial
	if products >= largeProducts && batch < 8*runtime.GOMAXPROCS(0) {
		grain, run = batch, gemm.Mixed.Run
	}
	parallel.For(batch, grain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			run(product(dst, a, b, bias, mode, i))
		}
	})
}

func (c backend) Pack(b prim.View) (multiply func(dst, a prim.View), release func()) {
	// A block of the pool lies in huge pages, which matters to a matrix that each step reads whole.
	room := c.temporary(prim.RowMajor(gemm.PackedSize(b.Shape[1], b.Shape[2])), prim.Float32)
	packed := gemm.Pack(elements[float32](room), matrix(b, 0))
	multiply = func(dst, a prim.View) {
		gemm.Product{C: matrix(dst, 0), A: matrix(a, 0), Packed: packed}.Run()
	}
	return multiply, func() { c.Free(room.Memory) }
}
