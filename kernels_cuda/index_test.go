//go:build cuda

package kernels_cuda

import (
	"strings"
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

func (r *trial) succeed(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func TestGatherAndScatter(t *testing.T) {
	r := newTrial(t)
	for _, dtype := range allDTypes {
		for n := range 40 {
			shape := r.shape(1)
			dim, size := r.IntN(len(shape)), 1+r.IntN(20)
			index := r.indices(r.source(shape...), size)
			if n == 0 { // an embedding
				shape, dim = []int{1500, 6}, 0
				index = r.indices(prim.RowMajor(1500, 1).Broadcast(shape), size)
			}
			table := resized(shape, dim, size)
			r.compare("Gather", func(b kernels.Backend, v []prim.View) {
				r.succeed(b.Gather(v[0], v[1], v[2], dim))
			},
				r.filled(r.strided(shape...), dtype), r.wild(r.source(table...), dtype), index)

			mode := prim.WriteMode(r.IntN(2) * flag(dtype != prim.Bool))
			r.compare([]any{"Scatter", mode}, func(b kernels.Backend, v []prim.View) {
				r.succeed(b.Scatter(v[0], v[1], v[2], dim, mode))
			},
				r.filled(r.strided(table...), dtype), r.filled(r.source(shape...), dtype), index)

			if op := []prim.ReduceOp{prim.Max, prim.Min}[r.IntN(2)]; dtype != prim.Bool && !dtype.IsComplex() {
				r.compare(op, func(b kernels.Backend, v []prim.View) {
					r.succeed(b.ScatterReduce(op, v[0], v[1], v[2], dim))
				},
					r.filled(r.strided(table...), dtype), r.wild(r.source(shape...), dtype), index)
			}
		}
	}
}

func TestBadIndexIsReportedOnce(t *testing.T) {
	r := newTrial(t)
	onGPU := func(v prim.View) prim.View { return r.moved(v, kernels.CPU, r.gpu) }
	for _, n := range []int{3, 100} {
		for _, bad := range []float64{-1, 5, 1 << 40} {
			table, rows := onGPU(r.filled(prim.RowMajor(5), prim.Float32)), onGPU(r.filled(prim.RowMajor(n), prim.Float32))
			index := onGPU(r.filledBy(prim.RowMajor(n), prim.Int64, func() float64 { return bad }))
			want := prim.IndexError(int64(bad), 5).Error()

			r.succeed(r.gpu.Gather(rows, table, index, 0))
			if err := r.gpu.Download(make([]byte, 4*n), rows); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Gather: got %v, want %s", err, want)
			}
			r.succeed(r.gpu.Scatter(table, rows, index, 0, prim.Accumulate))
			if err := r.gpu.Synchronize(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Scatter: got %v, want %s", err, want)
			}
			r.succeed(r.gpu.Synchronize())
		}
	}
}

func TestOverflowIsReportedAtTheNextWait(t *testing.T) {
	r := newTrial(t)
	for _, dtype := range []prim.DType{prim.Int64, prim.Int32, prim.Uint8} {
		for range 40 {
			x := r.filledBy(r.source(r.shape(0)...), dtype, func() float64 {
				return float64(3 + r.IntN(9))
			})
			low, high := int64(2+r.IntN(3)), int64(10+r.IntN(3))
			r.gpu.Within(r.moved(x, kernels.CPU, r.gpu), low, high)
			err := r.gpu.Synchronize()
			if within := kernels.CPU.Within(x, low, high); within != (err == nil) {
				t.Errorf("%v%v within %d to %d is %v, but the device gave %v",
					dtype, x.Shape, low, high, within, err)
			} else if !within && !strings.Contains(err.Error(), "did not fit") {
				t.Errorf("got %v", err)
			}
		}
	}
}
