//go:build cuda

package kernels_cuda

import (
	"math"
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

func TestFillIotaAndWhere(t *testing.T) {
	r := newTrial(t)
	r.slack = 0
	for _, dtype := range allDTypes {
		for range 20 {
			shape, value := r.shape(0), prim.Number(r.small(dtype))
			dst := r.filled(r.strided(shape...), dtype)
			r.compare("Fill", func(b kernels.Backend, v []prim.View) { b.Fill(v[0], value) }, dst)
			r.compare("Where", func(b kernels.Backend, v []prim.View) {
				b.Where(v[0], v[1], v[2], v[3])
			},
				dst, r.filled(r.source(shape...), prim.Bool),
				r.wild(r.source(shape...), dtype), r.wild(r.source(shape...), dtype))
		}
	}
	for range 20 {
		r.compare("Iota", func(b kernels.Backend, v []prim.View) { b.Iota(v[0]) },
			r.filled(r.dense(r.shape(0)...), prim.Int64))
	}
}

func TestCopy(t *testing.T) {
	r := newTrial(t)
	r.slack = 0
	copyKernel := func(b kernels.Backend, v []prim.View) { b.Copy(v[0], v[1]) }
	for _, from := range allDTypes {
		for _, to := range allDTypes {
			for range 5 {
				shape := r.shape(0)
				src := r.filled(r.source(shape...), from)
				if from.IsFloat() && (to.IsFloat() || to == prim.Bool) {
					src = r.filledBy(src.Layout, from, func() float64 {
						return math.Ldexp(float64(r.IntN(8192)-4096), r.IntN(50)-35)
					})
				}
				r.compare("Copy", copyKernel, r.filled(r.strided(shape...), to), src)
			}
		}
		transposed := prim.NewLayout([]int{3, 37, 70}, []int{37 * 70, 1, 37}, 1)
		r.compare("transposing Copy",
			copyKernel, r.filled(r.dense(3, 37, 70), from), r.wild(transposed, from))
	}
}

// Each number lies at, or just beside, the limit of an integer dtype or a tie between two floats.
func TestCopyAtTheEdges(t *testing.T) {
	r := newTrial(t)
	r.slack = 0
	edges := []float64{math.NaN()}
	for _, edge := range []float64{
		0, 1, 0x1p7, 0x1p8, 0x1p15, 0x1p16, 0x1p31, 0x1p32, 0x1p63, 0x1p64, 1e300, math.Inf(1),
		1 + 0x1p-8, 1 + 0x1p-11, 0x1p30 + 0x1p22, 65520,
	} {
		for _, v := range []float64{
			edge, edge - 1, edge + 1, edge - 0.5, edge * (1 - 0x1p-24),
			math.Nextafter(edge, 0), math.Nextafter(edge, math.Inf(1)),
		} {
			edges = append(edges, v, -v)
		}
	}
	for _, from := range allDTypes {
		for _, to := range allDTypes {
			layout, i := prim.RowMajor(len(edges)), -1
			r.compare([]any{from, to}, func(b kernels.Backend, v []prim.View) { b.Copy(v[0], v[1]) },
				r.filled(layout, to), r.filledBy(layout, from, func() float64 { i++; return edges[i] }))
		}
	}
}

func TestHighestRank(t *testing.T) {
	r := newTrial(t)
	shape, strides := make([]int, prim.MaxRank), make([]int, prim.MaxRank)
	for d := range shape {
		shape[d], strides[d] = 2, 1<<d
	}
	r.compare("Copy", func(b kernels.Backend, v []prim.View) { b.Copy(v[0], v[1]) },
		r.filled(r.dense(shape...), prim.Float32),
		r.filled(prim.NewLayout(shape, strides, 0), prim.Float32))
}

func TestUnary(t *testing.T) {
	r := newTrial(t)
	for op := range prim.UnaryOpCount {
		for _, dtype := range takenBy(op.Takes) {
			for range 4 {
				shape := r.shape(0)
				dst := r.wild(r.strided(shape...), dtype)
				r.compare(op, func(b kernels.Backend, v []prim.View) { b.Unary(op, v[0], v[0]) }, dst)
				r.compare(op, func(b kernels.Backend, v []prim.View) { b.Unary(op, v[0], v[1]) },
					dst, r.wild(r.source(shape...), dtype))
			}
		}
	}
}

func TestBinary(t *testing.T) {
	r := newTrial(t)
	for op := range prim.BinaryOpCount {
		for _, dtype := range takenBy(op.Takes) {
			result := op.Result(dtype)
			for range 5 {
				shape, number := r.shape(0), prim.Number(r.small(dtype))
				dst, a := r.filled(r.strided(shape...), result), r.wild(r.source(shape...), dtype)
				second := r.wild
				// At an infinite input these hold ∞·0, which is either NaN or the limit.
				if op == prim.GELUGrad || op == prim.GELUTanhGrad || op == prim.SiLUGrad {
					second = r.filled
				}
				r.compare(op, func(b kernels.Backend, v []prim.View) { b.Binary(op, v[0], v[1], v[2]) }, dst, a, second(r.source(shape...), dtype))
				r.compare([]any{op, number}, func(b kernels.Backend, v []prim.View) {
					b.BinaryScalar(op, v[0], v[1], number)
				}, dst, a)
			}
		}
	}
}

func TestRandom(t *testing.T) {
	r := newTrial(t)
	for distribution := range prim.DistributionCount {
		r.slack = float64(flag(distribution == prim.Normal))
		for _, dtype := range takenBy(distribution.Fills) {
			for _, n := range []int{0, 1, 2, 7, 1030} {
				draw := prim.Draw{
					Distribution: distribution, Key: r.Uint64(),
					Block: math.MaxUint32 - 3, A: 0.3, B: 1.7,
				}
				r.compare(draw, func(b kernels.Backend, v []prim.View) { b.Random(v[0], draw) },
					r.filled(r.dense(n), dtype))
			}
		}
	}
}
