//go:build cuda

package kernels_cuda

import (
	"slices"
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// lineShapes are random, and then those that reach several warps, chunks and tiles.
func (r *trial) lineShapes() [][]int {
	shapes := [][]int{{20011}, {3, 2500}, {700, 40}, {33, 8200}, {5, 36, 52}}
	for range 25 {
		shapes = append(shapes, r.shape(1))
	}
	return shapes
}

func TestReduce(t *testing.T) {
	r := newTrial(t)
	for op := range prim.ReduceOpCount {
		for _, dtype := range takenBy(op.Takes) {
			for _, shape := range append(r.lineShapes(), nil) {
				kept := slices.Clone(shape)
				for d, size := range shape {
					if r.IntN(2) == 0 && (size > 0 || op != prim.Max && op != prim.Min) {
						kept[d] = 1
					}
				}
				var src prim.View
				switch layout := r.source(shape...); {
				case op == prim.Prod:
					src = r.filledBy(layout, dtype, func() float64 {
						return float64(2*r.IntN(2) - 1)
					})
				case layout.Numel < 500:
					src = r.wild(layout, dtype)
				default:
					src = r.filled(layout, dtype)
				}
				r.compare(op, func(b kernels.Backend, v []prim.View) { b.Reduce(op, v[0], v[1]) },
					r.filled(r.dense(kept...), dtype), src)
			}
		}
	}
}

func TestLongSumsStayAccurate(t *testing.T) {
	r := newTrial(t)
	tenth := r.moved(r.filledBy(prim.RowMajor(1), prim.Float32, func() float64 { return 0.1 }),
		kernels.CPU, r.gpu)
	const n = 1 << 22
	sum := r.moved(r.filled(prim.RowMajor(1), prim.Float32), kernels.CPU, r.gpu)
	r.gpu.Reduce(prim.Sum, sum, tenth.With(tenth.Broadcast([]int{n})))
	if got := r.values(r.moved(sum, r.gpu, kernels.CPU))[0]; !near(got, 0.1*n, 1e-6) {
		t.Errorf("got %v, want %v", got, 0.1*n)
	}
}

func TestArgReduce(t *testing.T) {
	r := newTrial(t)
	for _, dtype := range allDTypes {
		for _, shape := range r.lineShapes() {
			dim, op := r.IntN(len(shape)), []prim.ReduceOp{prim.Max, prim.Min}[r.IntN(2)]
			shape[dim] = max(shape[dim], 1)
			src := []func(*prim.Layout, prim.DType) prim.View{r.filled, r.wild}[r.IntN(2)](r.source(shape...), dtype)
			r.compare(op, func(b kernels.Backend, v []prim.View) { b.ArgReduce(op, v[0], v[1], dim) },
				r.filled(r.dense(resized(shape, dim, 1)...), prim.Int64), src)
			r.compare(op, func(b kernels.Backend, v []prim.View) { b.ArgScan(op, v[1], v[0], v[2], dim) },
				r.filled(prim.RowMajor(shape...), prim.Int64), r.filled(prim.RowMajor(shape...), dtype), src)
		}
	}
}

func TestScans(t *testing.T) {
	r := newTrial(t)
	for _, dtype := range summable {
		for _, shape := range r.lineShapes() {
			dim := r.IntN(len(shape))
			r.compare(dim, func(b kernels.Backend, v []prim.View) { b.Scan(prim.CumSum, v[0], v[1], dim) },
				r.filled(r.dense(shape...), dtype), r.filled(r.source(shape...), dtype))

			op, value := prim.CumProd, func() float64 { return float64(1 - 2*r.IntN(2)) }
			if dtype.IsFloat() && r.IntN(2) == 0 {
				op, value = prim.LogCumSumExp, func() float64 { return 30 * r.NormFloat64() }
			}
			r.compare(op, func(b kernels.Backend, v []prim.View) { b.Scan(op, v[0], v[1], dim) },
				r.filled(r.dense(shape...), dtype), r.filledBy(r.source(shape...), dtype, value))
		}
	}
}

func TestArgSort(t *testing.T) {
	r := newTrial(t)
	for _, dtype := range allDTypes {
		for _, shape := range append(r.lineShapes()[4:], []int{2, 4500}) {
			dim, order := r.IntN(len(shape)), prim.Order(r.IntN(2))
			skip := r.IntN(2) * r.IntN(shape[dim]+1)
			count := []int{shape[dim] - skip, r.IntN(shape[dim] - skip + 1)}[r.IntN(2)]
			r.compare([]any{dim, order, skip}, func(b kernels.Backend, v []prim.View) {
				b.ArgSort(v[0], v[1], dim, order, skip)
			},
				r.filled(r.dense(resized(shape, dim, count)...), prim.Int64), r.wild(r.source(shape...), dtype))
		}
	}
}
