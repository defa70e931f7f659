//go:build cuda

package kernels_cuda

import (
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

func TestSearchSorted(t *testing.T) {
	r := newTrial(t)
	for _, dtype := range []prim.DType{prim.Float32, prim.Float64, prim.BFloat16, prim.Int32} {
		for range 10 {
			n, side, next := r.IntN(40), prim.Side(r.IntN(2)), -9.0
			line := r.filledBy(prim.RowMajor(1, n), dtype, func() float64 {
				next += float64(r.IntN(2))
				return next
			})
			r.compare(side, func(b kernels.Backend, v []prim.View) { b.SearchSorted(v[0], v[1], v[2], side) },
				r.filled(prim.RowMajor(3, 17), prim.Int64), line.With(line.Broadcast([]int{3, n})),
				r.wild(r.source(3, 17), dtype))
		}
	}
}

func TestRavel(t *testing.T) {
	r := newTrial(t)
	for range 20 {
		shape, size := r.shape(1), 1+r.IntN(9)
		index := r.filledBy(r.source(shape...), prim.Int64, func() float64 { return float64(r.IntN(2*size) - size) })
		r.compare(size, func(b kernels.Backend, v []prim.View) { r.succeed(b.Ravel(v[0], v[1], v[2], size)) },
			r.filled(prim.RowMajor(shape...), prim.Int64), r.indices(r.source(shape...), 5), index)
	}
}

func TestCopyFollowsNegativeStrides(t *testing.T) {
	r := newTrial(t)
	for range 20 {
		shape := r.shape(1)
		dim := r.IntN(len(shape))
		r.compare(dim, func(b kernels.Backend, v []prim.View) {
			strides := resized(v[1].Strides, dim, -v[1].Strides[dim])
			b.Copy(v[0], v[1].With(prim.NewLayout(shape, strides, v[1].Offset-(shape[dim]-1)*strides[dim])))
		}, r.filled(r.strided(shape...), prim.Float32), r.filled(r.source(shape...), prim.Float32))
	}
}
