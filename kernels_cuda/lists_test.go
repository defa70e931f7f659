//go:build cuda

package kernels_cuda

import (
	"slices"
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// lengths returns those of a list: empty ones, and ones about the end of a chunk.
func (r *trial) lengths() []int {
	lengths := make([]int, 1+r.IntN(7))
	for i := range lengths {
		lengths[i] = []int{0, 1, 7, 64, 1030, listChunk, 2*listChunk + 5}[r.IntN(7)]
	}
	return lengths
}

// computedIn returns one of the dtypes that are computed in dtype.
func (r *trial) computedIn(dtype prim.DType) prim.DType {
	alike := slices.DeleteFunc(slices.Clone(floats), func(d prim.DType) bool {
		return d.Compute() != dtype.Compute()
	})
	return alike[r.IntN(len(alike))]
}

func TestCopyScaleAndClampAll(t *testing.T) {
	r := newTrial(t)
	for range 12 {
		var dst, src []prim.View
		for _, n := range r.lengths() {
			dtype := floats[r.IntN(len(floats))]
			dst = append(dst, r.wild(r.dense(n), dtype))
			src = append(src, r.wild(r.dense(n), r.computedIn(dtype)))
		}
		r.compare("lists", func(b kernels.Backend, v []prim.View) {
			dst, src := v[:len(v)/2], v[len(v)/2:]
			if lists, ok := b.(prim.ListKernels); ok {
				lists.CopyAll(dst, src)
				lists.ScaleAll(dst, 0.3)
				lists.ClampAll(src, 2.5)
				return
			}
			for i := range dst {
				b.Copy(dst[i], src[i])
				b.BinaryScalar(prim.Mul, dst[i], dst[i], prim.Number(0.3))
				b.BinaryScalar(prim.Minimum, src[i], src[i], prim.Number(2.5))
				b.BinaryScalar(prim.Maximum, src[i], src[i], prim.Number(-2.5))
			}
		}, slices.Concat(dst, src)...)
	}
}

func TestSumSquaresOfAll(t *testing.T) {
	r := newTrial(t)
	for n := range 12 {
		dtype, lengths := []prim.DType{prim.Float32, prim.Float64}[n%2], r.lengths()
		views := []prim.View{r.wild(r.dense(len(lengths)), dtype)}
		for _, length := range lengths {
			views = append(views, r.filled(r.dense(length), r.computedIn(dtype)))
		}
		r.compare("sums of squares", func(b kernels.Backend, v []prim.View) {
			sums, all := v[0], v[1:]
			if lists, ok := b.(prim.ListKernels); ok {
				lists.SumSquaresOfAll(sums, all)
				return
			}
			for i, x := range all {
				wide := r.filled(prim.RowMajor(x.Numel), dtype)
				b.Copy(wide, x)
				b.Reduce(prim.SumSquares, sums.With(prim.RowMajor(1).At(sums.Offset+i)), wide)
			}
		}, views...)
	}
}
