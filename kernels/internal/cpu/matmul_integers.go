package cpu

import (
	"math"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

var _ prim.IntegerProductKernels = Backend

func (c backend) IntegerMatMul(dst, a, b prim.View) {
	sums := c.temporary(prim.RowMajor(dst.Shape...), prim.Int64)
	defer c.Free(sums.Memory)
	// Most integers are so small that every sum is exact in a float, whose kernels are far faster.
	for _, float := range []struct {
		dtype    prim.DType
		mostSure float64
	}{{prim.Float32, 1 << 24}, {prim.Float64, 1 << 53}} {
		limit := int64(math.Sqrt(float.mostSure/float64(a.Shape[2]))) - 1
		if limit > 0 && c.Within(a, -limit, limit) && c.Within(b, -limit, limit) {
			c.matMulAs(float.dtype, sums, a, b)
			c.Copy(dst, sums)
			return
		}
	}
	a, b = c.rowMajor(a, prim.Int64), c.rowMajor(prim.Transposed(b), prim.Int64)
	defer c.Free(a.Memory)
	defer c.Free(b.Memory)
	multiplyRows(sums, a, b)
	c.Copy(dst, sums)
}

// matMulAs computes a product in another dtype.
func (c backend) matMulAs(dtype prim.DType, dst, a, b prim.View) {
	a, b = c.converted(a, dtype), c.converted(b, dtype)
	sums := c.temporary(prim.RowMajor(dst.Shape...), dtype)
	defer c.Free(a.Memory)
	defer c.Free(b.Memory)
	defer c.Free(sums.Memory)
	c.MatMul(sums, a, b, prim.View{}, prim.Overwrite)
	c.Copy(dst, sums)
}

// multiplyRows sets dst to a·bᵀ. All are row-major and Int64.
func multiplyRows(dst, a, b prim.View) {
	const blockSize = 16 << 10 // elements of b that stay in the cache while rows of a pass
	m, k, n := a.Shape[1], a.Shape[2], b.Shape[1]
	out, x, y := elements[int64](dst), elements[int64](a), elements[int64](b)
	block := max(blockSize/k, 1)
	parallel.For(dst.Shape[0]*m, max(cheapGrain/(k*n), 8), func(lo, hi int) {
		for first := 0; first < n; first += block {
			for row := lo; row < hi; row++ {
				left, right := x[row/m*a.Strides[0]+row%m*k:][:k], y[row/m*b.Strides[0]:]
				for j := first; j < min(first+block, n); j++ {
					out[row*n+j] = integerDot(left, right[j*k:])
				}
			}
		}
	})
}

func integerDot(x, y []int64) (sum int64) {
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		sum += x[0]*y[0] + x[1]*y[1] + (x[2]*y[2] + x[3]*y[3])
	}
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}
