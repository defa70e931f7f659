package gemm

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/strut/strut/internal/prim"
)

func ones(dtype prim.DType, rows, cols int) Operand {
	return stored(RowMajor(slices.Repeat([]float32{1}, rows*cols), rows, cols), dtype)
}

// measure reports the rates of the median call, which other programs disturb less than the mean.
func measure(b *testing.B, p *Mixed, next func()) {
	var times []time.Duration
	for b.Loop() {
		next()
		began := time.Now()
		p.Run()
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	nanoseconds := float64(times[len(times)/2])
	b.ReportMetric(float64(2*p.A.Rows*p.B.Rows*p.B.Cols)/nanoseconds, "GFLOP/s")
	b.ReportMetric(float64(p.B.Rows*p.B.Cols*p.B.DType.Size())/nanoseconds, "GB/s")
}

// BenchmarkLinear multiplies rows by weights [out, in], which do not fit in the caches together.
func BenchmarkLinear(b *testing.B) {
	for _, dtype := range prim.DTypes(prim.Floats) {
		for _, size := range [][2]int{{1536, 576}, {576, 1536}} {
			for _, rows := range []int{1, 4, 8, 16, 32, 128, 256, 512} {
				out, in := size[0], size[1]
				b.Run(fmt.Sprintf("%v/%d/%dx%d", dtype, rows, out, in), func(b *testing.B) {
					p := Mixed{C: ones(dtype, rows, out), A: ones(dtype, rows, in)}
					p.B = ones(dtype, out, in).T()
					bytes, first := len(p.B.Data), 0
					weights := slices.Repeat(p.B.Data, 128<<20/bytes)
					measure(b, &p, func() {
						first = (first + bytes) % len(weights)
						p.B.Data = weights[first:]
					})
				})
			}
		}
	}
}

// BenchmarkTraining times the three products of a linear layer, and an outer product.
func BenchmarkTraining(b *testing.B) {
	const rows, in, out = 2048, 384, 1536
	for _, dtype := range prim.DTypes(prim.Floats) {
		x, w, y := ones(dtype, rows, in), ones(dtype, out, in), ones(dtype, rows, out)
		for _, product := range []struct {
			name string
			Mixed
		}{
			{"forward", Mixed{C: y, A: x, B: w.T()}},
			{"input", Mixed{C: x, A: y, B: w}},
			{"weight", Mixed{C: w, A: y.T(), B: x}},
			{"outer", Mixed{C: w, A: ones(dtype, out, 1), B: ones(dtype, 1, in)}},
		} {
			product.C.Data = slices.Clone(product.C.Data)
			b.Run(fmt.Sprint(dtype, "/", product.name), func(b *testing.B) {
				measure(b, &product.Mixed, func() {})
			})
		}
	}
}

// BenchmarkPacked multiplies a few rows by the weights of a small encoder, packed beforehand.
func BenchmarkPacked(b *testing.B) {
	for _, size := range [][2]int{{384, 384}, {1536, 384}, {384, 1536}} {
		for _, rows := range []int{1, 4, 8, 12, 16, 24, 32} {
			out, in := size[0], size[1]
			b.Run(fmt.Sprintf("%d/%dx%d", rows, out, in), func(b *testing.B) {
				p := Mixed{C: ones(prim.Float32, rows, out), A: ones(prim.Float32, rows, in)}
				p.B = ones(prim.Float32, in, out)
				weights, next := make([]*Packed, 16<<20/(in*out)), 0
				for i := range weights {
					weights[i] = Pack(make([]float32, PackedSize(in, out)), p.B.Matrix())
				}
				measure(b, &p, func() {
					next++
					p.Packed = weights[next%len(weights)]
				})
			})
		}
	}
}
