package cpu

import (
	"runtime"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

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
	case dst.DType == prim.Float32:
		c.matMulFloat32(dst, a, b, bias, mode)
	case dst.DType == prim.Float64:
		c.matMulFloat64(dst, a, b, bias, mode)
	case dst.DType.IsHalf():
		c.matMulWidened(dst, a, b, bias, mode)
	default:
		panic(noKernel(dst.DType))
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

func matrix(v prim.View, i int) gemm.Matrix {
	return gemm.Matrix{
		Data: elements[float32](v)[i*v.Strides[0]:], Rows: v.Shape[1],
		Cols: v.Shape[2], RowStride: v.Strides[1], ColStride: v.Strides[2],
	}
}

func (c backend) matMulFloat32(dst, a, b, bias prim.View, mode prim.WriteMode) {
	var biases []float32
	if bias.Present() {
		if !bias.Contiguous {
			bias = c.float32Copy(bias)
			defer c.Free(bias.Memory)
		}
		biases = elements[float32](bias)
	}
	batch := dst.Shape[0]
	if batch == 1 {
		gemm.Product{
			C: matrix(dst, 0), A: matrix(a, 0), B: matrix(b, 0),
			Bias: biases, Accumulate: mode == prim.Accumulate,
		}.Run()
		return
	}
	matMulBatch(dst, a, b, biases, mode)
}

// matMulBatch gives each core whole products, unless they are few and large.
func matMulBatch(dst, a, b prim.View, bias []float32, mode prim.WriteMode) {
	const taskProducts, largeProducts = 1 << 17, 1 << 24
	batch, products := dst.Shape[0], (a.Shape[1]+8)*a.Shape[2]*b.Shape[2] // reading b costs as much as some rows of a
	grain, run := taskProducts/products, gemm.Product.RunSerial
	if products >= largeProducts && batch < 8*runtime.GOMAXPROCS(0) { // both ways give the same bits
		grain, run = batch, gemm.Product.Run
	}
	parallel.For(batch, grain, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			run(gemm.Product{
				C: matrix(dst, i), A: matrix(a, i), B: matrix(b, i),
				Bias: bias, Accumulate: mode == prim.Accumulate,
			})
		}
	})
}

func (c backend) matMulWidened(dst, a, b, bias prim.View, mode prim.WriteMode) {
	a, b = c.float32Matrices(a), c.float32Matrices(b)
	defer c.Free(a.Memory)
	defer c.Free(b.Memory)
	if bias.Present() {
		bias = c.float32Copy(bias)
		defer c.Free(bias.Memory)
	}
	c.roundOnce(dst, mode, func(dst prim.View) { c.matMulFloat32(dst, a, b, bias, mode) })
}

// float32Matrices is rowMajor, except that column-major matrices, such as a weight, stay so:
// that copy is faster.
func (c backend) float32Matrices(v prim.View) prim.View {
	if v.Strides[1] == 1 {
		return prim.Transposed(c.rowMajor(prim.Transposed(v), prim.Float32))
	}
	return c.rowMajor(v, prim.Float32)
}

// rowMajor returns a temporary copy of a batch of matrices. One that the whole batch
// shares is copied once.
func (c backend) rowMajor(v prim.View, dtype prim.DType) prim.View {
	distinct := v
	if v.Strides[0] == 0 {
		distinct = v.With(narrowed(v.Layout, 0, 0, 1))
	}
	copied := c.temporary(prim.RowMajor(distinct.Shape...), dtype)
	c.Copy(copied, distinct)
	return copied.With(copied.Broadcast(v.Shape))
}

func (c backend) matMulFloat64(dst, a, b, bias prim.View, mode prim.WriteMode) {
	c.startFromBias(dst, bias, mode)
	if dst.Shape[2] > 1 && dst.Strides[2] != 1 {
		dst, a, b = prim.Transposed(dst), prim.Transposed(b), prim.Transposed(a)
	}
	// In its other forms gonum skips the zeros of a, and with them any NaN or infinity in b.
	a, b = c.rowMajor(a, prim.Float64), prim.Transposed(c.rowMajor(prim.Transposed(b), prim.Float64))
	defer c.Free(a.Memory)
	defer c.Free(b.Memory)
	m, k, n := a.Shape[1], a.Shape[2], b.Shape[2]
	out, x, y := elements[float64](dst), elements[float64](a), elements[float64](b)
	parallel.For(dst.Shape[0], cheapGrain/(m*k*n), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			gonum.Implementation{}.Dgemm(blas.NoTrans, blas.Trans, m, n, k,
				1, x[i*a.Strides[0]:], k, y[i*b.Strides[0]:], k, 1,
				out[i*dst.Strides[0]:], max(dst.Strides[1], n))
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
