//go:build cuda

package kernels_cuda

import (
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

func TestMatMul(t *testing.T) {
	r := newTrial(t)
	size := func() int { return []int{0, 1, 1, 2, 3, 5, 8, 8, 17, 40}[r.IntN(10)] }
	for _, dtype := range floats {
		for range 200 {
			batch, m, k, n := 1+r.IntN(3), size(), size(), size()
			strides := []int{(m + 1) * (n + 1), n + r.IntN(2), 1}
			if r.IntN(2) == 0 {
				strides[1], strides[2] = 1, m+r.IntN(2)
			}
			var bias prim.View
			if r.IntN(2) == 0 {
				bias = r.filled(r.source(n), dtype)
			}
			mode, fill := prim.Overwrite, r.wild // what is overwritten must not be read
			if r.IntN(2) == 0 {
				mode, fill = prim.Accumulate, r.filled
			}
			r.compare(mode, func(b kernels.Backend, v []prim.View) {
				b.MatMul(v[0], v[1], v[2], v[3], mode)
			},
				fill(prim.NewLayout([]int{batch, m, n}, strides, r.IntN(3)), dtype),
				r.filled(r.source(batch, m, k), dtype), r.filled(r.source(batch, k, n), dtype), bias)
		}
	}
}

func TestMatMulOfMoreMatricesThanCuBLASTakesAtOnce(t *testing.T) {
	r := newTrial(t)
	const batch = 1<<16 + 1
	r.compare(prim.Accumulate, func(b kernels.Backend, v []prim.View) {
		b.MatMul(v[0], v[1], v[2], prim.View{}, prim.Accumulate)
	},
		r.filled(r.dense(batch, 2, 1), prim.Float32), r.filled(r.dense(batch, 2, 3), prim.Float32),
		r.filled(r.dense(batch, 3, 1), prim.Float32))
}

// The operands are aligned as new tensors are, which a bias in the epilogue needs.
func TestMatMulWithBias(t *testing.T) {
	r := newTrial(t)
	for _, dtype := range floats {
		for _, k := range []int{1, 2, 8, 17, 80} {
			for range 6 {
				matrix := func(rows, columns int) prim.View {
					if r.IntN(2) == 0 {
						return prim.Transposed(r.filled(prim.RowMajor(1, columns, rows), dtype))
					}
					return r.filled(prim.RowMajor(1, rows, columns), dtype)
				}
				m, n := 1+r.IntN(3)*4, 1+r.IntN(3)*7
				r.compare("a bias", func(b kernels.Backend, v []prim.View) {
					b.MatMul(v[0], v[1], v[2], v[3], prim.Overwrite)
				},
					r.wild(prim.RowMajor(1, m, n), dtype), matrix(m, k), matrix(k, n),
					r.filled(prim.RowMajor(n).At(8*r.IntN(3)), dtype))
			}
		}
	}
}

func TestMatMulWithBiasInMoreShapesThanAreRemembered(t *testing.T) {
	r := newTrial(t)
	for n := range 1100 {
		rows, columns := 1+n/34, 1+n%34
		r.compare(n, func(b kernels.Backend, v []prim.View) {
			b.MatMul(v[0], v[1], v[2], v[3], prim.Overwrite)
		},
			r.wild(prim.RowMajor(1, rows, columns), prim.Float32),
			r.filled(prim.RowMajor(1, rows, 3), prim.Float32),
			r.filled(prim.RowMajor(1, 3, columns), prim.Float32),
			r.filled(prim.RowMajor(columns), prim.Float32))
	}
}

func TestMatMulOf16BitsIntoFloat32(t *testing.T) {
	r := newTrial(t)
	r.slack = 0
	for _, dtype := range []prim.DType{prim.Float16, prim.BFloat16} {
		for _, mode := range []prim.WriteMode{prim.Overwrite, prim.Accumulate} {
			for _, batch := range []int{1, 3} {
				r.compare(mode, func(b kernels.Backend, v []prim.View) {
					b.MatMul(v[0], v[1], v[2], prim.View{}, mode)
				},
					r.filled(r.dense(batch, 5, 9), prim.Float32),
					r.filled(r.source(batch, 5, 70), dtype), r.filled(r.source(batch, 70, 9), dtype))
			}
		}
	}
}
