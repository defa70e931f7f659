package cpu

import (
	"math"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

var _ prim.NormKernels = Backend

func (backend) Norm(op prim.Norm, output prim.View) {
	ys, xs, stats := floatRowsOf(output), floatRowsOf(op.X), floatRowsOf(op.Stats)
	weight, bias, n := floatRowsOf(op.Weight).data, floatRowsOf(op.Bias).data, xs.width
	xs.each(func(i int) {
		x := xs.row(i)
		var mean float32
		if op.Centered {
			mean = float32(sumPieces(n, func(lo, hi int) float32 { return simd.Sum(x[lo:hi]) }) / float64(n))
		}
		variance := sumPieces(n, func(lo, hi int) float32 { return simd.CenteredSquares(x[lo:hi], mean) }) / float64(n)
		scale := float32(1 / math.Sqrt(variance+op.Eps))
		stats.row(i)[0], stats.row(i)[1] = mean, scale
		eachPiece(n, func(lo, hi int) {
			y := ys.row(i)[lo:hi]
			simd.Standardize(y, x[lo:], mean, scale)
			switch {
			case weight != nil && bias != nil:
				simd.MulAdd(y, y, weight[lo:], bias[lo:])
			case weight != nil:
				simd.Mul(y, y, weight[lo:])
			case bias != nil:
				simd.Add(y, y, bias[lo:])
			}
		})
	})
}

func (c backend) NormGrad(op prim.Norm, dInput, dWeight, dBias, dOutput prim.View) {
	xs, stats, dys, dxs := floatRowsOf(op.X), floatRowsOf(op.Stats), floatRowsOf(dOutput), floatRowsOf(dInput)
	weight, n, grain := floatRowsOf(op.Weight).data, xs.width, xs.grain()

	// Each chunk of rows has sums of its own for the weight and the bias, which are added up
	// in order afterwards.
	const mostChunks, leastRows = 128, 8
	var sums floatRows
	if dWeight.Present() || dBias.Present() {
		grain = max(grain, leastRows, parallel.Chunks(xs.count(), mostChunks))
		partial := c.temporary(prim.RowMajor(parallel.Chunks(xs.count(), grain), 2*n), prim.Float32)
		defer c.Free(partial.Memory)
		sums = floatRowsOf(partial)
	}
	parallel.For(xs.count(), grain, func(first, end int) {
		scratch := parallel.Borrow(n)
		defer scratch.Return()
		standard, own := scratch.Data, sums.row(first/grain)
		clear(own)
		for i := first; i < end; i++ {
			dy, mean, scale := dys.row(i), stats.row(i)[0], stats.row(i)[1]
			eachPiece(n, func(lo, hi int) {
				simd.Standardize(standard[lo:hi], xs.row(i)[lo:], mean, scale)
				if dWeight.Present() {
					simd.MulAdd(own[lo:hi], dy[lo:], standard[lo:], own[lo:])
				}
				if dBias.Present() {
					simd.Add(own[n+lo:n+hi], dy[lo:], own[n+lo:])
				}
			})
			if dInput.Present() {
				normInputGrad(op.Centered, dxs.row(i), dy, standard, weight, scale)
			}
		}
	})
	for half, total := range [][]float32{floatRowsOf(dWeight).data, floatRowsOf(dBias).data} {
		parallel.For(len(total), rowPiece, func(lo, hi int) {
			clear(total[lo:hi])
			for chunk := range sums.count() {
				simd.Add(total[lo:hi], total[lo:], sums.row(chunk)[half*n+lo:])
			}
		})
	}
}

// normInputGrad takes from a row's gradient the parts that a shift or a stretch of
// the row would explain.
func normInputGrad(centered bool, dx, g, standard, weight []float32, scale float32) {
	n := len(dx)
	if weight != nil {
		eachPiece(n, func(lo, hi int) { simd.Mul(dx[lo:hi], g[lo:], weight[lo:]) })
		g = dx
	}
	var mean float32
	if centered {
		mean = float32(sumPieces(n, func(lo, hi int) float32 { return simd.Sum(g[lo:hi]) }) / float64(n))
	}
	slope := float32(sumPieces(n, func(lo, hi int) float32 { return simd.Dot(g[lo:hi], standard[lo:]) }) / float64(n))
	eachPiece(n, func(lo, hi int) {
		simd.StandardizeBackward(dx[lo:hi], g[lo:], standard[lo:], mean, slope, scale)
	})
}
