package cpu

import (
	"math"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

var _ prim.NormKernels = Backend

func (backend) Norm(op prim.Norm, y prim.View) { rowKernelsFor(op.X).norm(op, y) }

func (backend) NormGrad(op prim.Norm, dx, dWeight, dBias, dy prim.View) {
	rowKernelsFor(op.X).normGrad(op, dx, dWeight, dBias, dy)
}

// measureRow finds the mean and the scale of a row, and keeps them in stat.
func measureRow[T simd.Float](op *prim.Norm, x, stat []T) (mean, scale T) {
	n := float64(len(x))
	if op.Centered {
		mean = T(sumOf(x) / n)
	}
	squares := sumPieces(len(x), func(lo, hi int) T { return simd.CenteredSquares(x[lo:hi], mean) })
	scale = T(1 / math.Sqrt(squares/n+op.Eps))
	stat[0], stat[1] = mean, scale
	return mean, scale
}

func (k rowsIn[T]) norm(op prim.Norm, output prim.View) {
	ys, xs, stats := k.rowsOf(output), k.rowsOf(op.X), k.rowsOf(op.Stats)
	if xs.width <= shortNorm {
		k.normOfShortRows(op, ys, xs)
		return
	}
	weight, bias := k.vector(op.Weight), k.vector(op.Bias)
	xs.each(stagesIfHalf(1, op.X, output), func(i int, s rowStages[T]) {
		x, row := xs.read(i, s[0]), ys.row(i, s[0])
		mean, scale := measureRow(&op, x, stats.row(i, nil))
		eachPiece(len(x), func(lo, hi int) {
			y := row[lo:hi]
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
		ys.commit(i, row)
	})
}

func (k rowsIn[T]) normGrad(op prim.Norm, dInput, dWeight, dBias, dOutput prim.View) {
	xs, stats, dys, dxs := k.rowsOf(op.X), k.rowsOf(op.Stats), k.rowsOf(dOutput), k.rowsOf(dInput)
	weight, n, grain := k.vector(op.Weight), xs.width, xs.grain()

	// Each chunk of rows has sums of its own for the weight and the bias, which are added up
	// in order afterwards.
	const mostChunks, leastRows = 128, 8
	var sums floatRows[T]
	if dWeight.Present() || dBias.Present() {
		grain = max(grain, leastRows, parallel.Chunks(xs.count, mostChunks))
		layout := prim.RowMajor(parallel.Chunks(xs.count, grain), 2*n)
		partial := Backend.temporary(layout, op.Stats.DType)
		defer addUpCoefficients(dWeight, dBias, partial)
		sums = k.rowsOf(partial)
	}
	if n <= shortNorm {
		k.normGradOfShortRows(op, dxs, dys, sums, grain)
		return
	}
	xs.inChunks(grain, 1+stagesIfHalf(1, dInput, dOutput), func(first, end int, s rowStages[T]) {
		standard, own := s[0], sums.row(first/grain, nil)
		clear(own)
		for i := first; i < end; i++ {
			x, dy, stat := xs.read(i, standard), dys.read(i, s[1]), stats.row(i, nil)
			mean, scale := stat[0], stat[1]
			eachPiece(n, func(lo, hi int) {
				simd.Standardize(standard[lo:hi], x[lo:], mean, scale)
				if dWeight.Present() {
					simd.MulAdd(own[lo:hi], dy[lo:], standard[lo:], own[lo:])
				}
				if dBias.Present() {
					simd.Add(own[n+lo:n+hi], dy[lo:], own[n+lo:])
				}
			})
			if dInput.Present() {
				dx := dxs.row(i, s[1])
				normInputGrad(op.Centered, dx, dy, standard, weight, scale)
				dxs.commit(i, dx)
			}
		}
	})
}

// addUpCoefficients sums the rows of partial, each of which has terms for the weight's gradient
// and then for the bias's, and frees it.
func addUpCoefficients(dWeight, dBias, partial prim.View) {
	n := partial.Shape[1] / 2
	for half, total := range [...]prim.View{dWeight, dBias} {
		if total.Present() {
			call := prim.FormulaCall{In: partial.DType}
			call.Tensors[0] = partial.With(narrowed(partial.Layout, 1, half*n, n))
			Backend.Fold(prim.Sum, total.With(prim.RowMajor(1, n).At(total.Offset)), call)
		}
	}
	Backend.Free(partial.Memory)
}

// normInputGrad takes from a row's gradient the parts that a shift or a stretch of
// the row would explain.
func normInputGrad[T simd.Float](centered bool, dx, g, standard, weight []T, scale T) {
	n := len(dx)
	if weight != nil {
		eachPiece(n, func(lo, hi int) { simd.Mul(dx[lo:hi], g[lo:], weight[lo:]) })
		g = dx
	}
	var mean T
	if centered {
		mean = T(sumOf(g) / float64(n))
	}
	slope := T(dotOf(g, standard) / float64(n))
	eachPiece(n, func(lo, hi int) {
		simd.StandardizeBackward(dx[lo:hi], g[lo:], standard[lo:], mean, slope, scale)
	})
}
