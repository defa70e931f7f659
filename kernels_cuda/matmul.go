//go:build cuda

package kernels_cuda

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/kernels_cuda/internal/cublas"
)

func (d *device) WithTF32() kernels.Backend {
	return &device{card: d.card, tf32: d.hasAmpereCores()}
}

func (*device) MixesPrecisions() {}

func (d *device) MatMul(dst, a, b, bias prim.View, mode prim.WriteMode) {
	defer d.enter("MatMul").leave()
	d.matMul(dst, a, b, bias, mode)
}

func (d *device) matMul(dst, a, b, bias prim.View, mode prim.WriteMode) {
	if dst.Numel == 0 {
		return
	}
	if bias.Present() {
		if mode == prim.Overwrite && d.multipliesWithBias(dst, a, b, bias) {
			return
		}
		bias = bias.With(bias.Broadcast(dst.Shape))
		if mode == prim.Accumulate {
			d.binary(prim.Add, dst, dst, bias, prim.Scalar{})
		} else {
			d.copy(dst, bias)
		}
		mode = prim.Accumulate
	}
	if a.Numel == 0 {
		if mode == prim.Overwrite {
			d.fill(dst, prim.Scalar{})
		}
		return
	}
	// cuBLAS writes columns. A row-major product is the column-major bᵀ·aᵀ.
	if _, ok := leadingStride(dst); !ok {
		dst, a, b = prim.Transposed(dst), prim.Transposed(b), prim.Transposed(a)
	}
	d.check(d.blas.Multiply(d.product(dst, a, b, mode)))
}

// multipliesWithBias queues a product that adds the bias as it writes, or reports that it cannot.
func (d *device) multipliesWithBias(dst, a, b, bias prim.View) bool {
	// cuBLASLt adds a vector to each column, so the rows of dst must be its columns.
	dst = prim.Transposed(dst)
	_, byColumns := leadingStride(dst)
	if !byColumns || dst.Shape[0] > 1 || a.Numel == 0 || !bias.Contiguous || dst.DType != a.DType {
		return false
	}
	p := d.product(dst, prim.Transposed(b), prim.Transposed(a), prim.Overwrite)
	queued, err := d.blas.MultiplyWithBias(p, d.address(bias), func(bytes int) uint64 {
		return d.address(d.temporary(prim.Uint8, bytes))
	})
	d.check(err)
	return queued
}

// product takes a column-major dst.
func (d *device) product(dst, a, b prim.View, mode prim.WriteMode) cublas.Product {
	return cublas.Product{
		A: d.matrices(a), B: d.matrices(b), C: d.matrices(dst),
		Batch: dst.Shape[0], M: dst.Shape[1], N: dst.Shape[2], K: a.Shape[2],
		DType: a.DType, Result: dst.DType, Mode: mode, TF32: d.tf32,
	}
}

// matrices describes v to cuBLAS, after a copy if it lies neither by columns nor by rows.
func (d *device) matrices(v prim.View) cublas.Matrices {
	leading, byColumns := leadingStride(v)
	if !byColumns {
		var byRows bool
		if leading, byRows = leadingStride(prim.Transposed(v)); !byRows {
			return d.matrices(d.copied(v, v.DType))
		}
	}
	return cublas.Matrices{
		Address: d.address(v), Leading: leading, Stride: v.Strides[0], Transposed: !byColumns,
	}
}

// leadingStride returns the distance between the columns of v [batch, rows, columns],
// and whether its matrices are column-major.
func leadingStride(v prim.View) (int, bool) {
	rows, leading := v.Shape[1], v.Strides[2]
	if v.Shape[2] == 1 {
		leading = rows
	}
	return leading, (rows == 1 || v.Strides[1] == 1) && leading >= rows
}
