package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/gemm"
	"github.com/strut/strut/kernels/internal/parallel"
)

// areSmall reports whether packing and planning each product would take longer than computing it.
func areSmall(dst, a, b prim.View) bool {
	const mostInPlace, mostCopied = 4 << 10, 1 << 10 // elements of b; of all three matrices
	m, k, n := a.Shape[1], a.Shape[2], b.Shape[2]
	switch {
	case !hasDenseRows(dst):
		return false
	case hasDenseRows(b) && !a.DType.IsHalf() && !b.DType.IsHalf():
		wastesLanes := n == 1 && max(m, 4)*k > 1<<10
		return k*n <= mostInPlace && m*k*n <= taskProducts && !wastesLanes
	}
	return dst.Shape[0] > 1 && m*k+k*n+m*n <= mostCopied
}

// isTallAndThin reports whether very many short rows meet one tiny matrix, as points do a rotation.
func isTallAndThin(dst, b prim.View) bool {
	const leastRows, mostElements = 256, 128
	return dst.Shape[0] == 1 && dst.Shape[1] >= leastRows && hasDenseRows(dst) &&
		b.Numel <= mostElements && min(b.Shape[1], b.Shape[2]) > 1
}

// matMulInStrips takes one product as a batch of small ones, with a few of a's rows in each.
func (c backend) matMulInStrips(dst, a, b, bias prim.View, mode prim.WriteMode) {
	multiply := func(first, count, height int) {
		strips := func(v prim.View) prim.View {
			return v.With(prim.NewLayout([]int{count, height, v.Shape[2]},
				[]int{height * v.Strides[1], v.Strides[1], v.Strides[2]}, v.Offset+first*v.Strides[1]))
		}
		shared := b.With(b.Broadcast([]int{count, b.Shape[1], b.Shape[2]}))
		c.matMulSmall(strips(dst), strips(a), shared, bias, mode)
	}
	const height = 4
	count, rest := dst.Shape[1]/height, dst.Shape[1]%height
	if multiply(0, count, height); rest > 0 {
		multiply(count*height, 1, rest)
	}
}

func hasDenseRows(v prim.View) bool { return v.Strides[2] == 1 || v.Shape[2] == 1 }

// matMulSmall first copies the operands that the kernel cannot take as they are.
func (c backend) matMulSmall(dst, a, b, bias prim.View, mode prim.WriteMode) {
	dtype := dst.DType.Compute()
	if dst.DType != dtype {
		if bias.Present() {
			bias = c.float32Copy(bias)
			defer c.Free(bias.Memory)
		}
		c.roundOnce(dst, mode, func(dst prim.View) { c.matMulSmall(dst, a, b, bias, mode) })
		return
	}
	if a.DType != dtype {
		a = c.converted(a, dtype)
		defer c.Free(a.Memory)
	}
	if b.DType != dtype || !hasDenseRows(b) {
		b = c.rowMajor(b, dtype)
		defer c.Free(b.Memory)
	}
	if bias.Present() {
		c.startFromBias(dst, bias, mode)
		mode = prim.Accumulate
	}
	batch := gemm.Small{
		C: operand(dst, 0), A: operand(a, 0), B: operand(b, 0),
		CStep: dst.Strides[0], AStep: a.Strides[0], BStep: b.Strides[0],
		Accumulate: mode == prim.Accumulate,
	}
	products := max(a.Shape[1], 4) * (a.Shape[2] + 2) * max(b.Shape[2], 8) // with idle lanes
	if grain := taskProducts / products; dst.Shape[0] > max(grain, 1) {
		parallel.For(dst.Shape[0], grain, batch.Run)
	} else {
		batch.Run(0, dst.Shape[0]) // without allocating a closure
	}
}

// converted is rowMajor, except that column-major matrices stay so: that copy is faster.
func (c backend) converted(v prim.View, dtype prim.DType) prim.View {
	if v.Strides[1] == 1 {
		return prim.Transposed(c.rowMajor(prim.Transposed(v), dtype))
	}
	return c.rowMajor(v, dtype)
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
