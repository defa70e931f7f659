package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

var _ prim.GroupNormKernels = Backend

func (backend) GroupNorm(op prim.Norm, y prim.View) { rowKernelsFor(op.X).groupNorm(op, y) }

func (backend) GroupNormGrad(op prim.Norm, dx, dWeight, dBias, dy prim.View) {
	rowKernelsFor(op.X).groupNormGrad(op, dx, dWeight, dBias, dy)
}

// coefficient returns a channel's weight or bias, which may be absent.
func coefficient[T simd.Float](all []T, channel int, otherwise T) T {
	if all == nil {
		return otherwise
	}
	return all[channel]
}

func (k rowsIn[T]) groupNorm(op prim.Norm, output prim.View) {
	groups, members, area := op.X.Shape[1], op.X.Shape[2], op.X.Shape[3]
	ys, xs := k.rowsOfWidth(output, members*area), k.rowsOfWidth(op.X, members*area)
	stats, weights, biases := k.rowsOf(op.Stats), k.vector(op.Weight), k.vector(op.Bias)
	xs.each(stagesIfHalf(1, op.X, output), func(i int, s rowStages[T]) {
		xRow, yRow := xs.read(i, s[0]), ys.row(i, s[0])
		mean, scale := measureRow(&op, xRow, stats.row(i, nil))
		for m := range members {
			x, y, channel := xRow[m*area:], yRow[m*area:], i%groups*members+m
			eachPiece(area, func(lo, hi int) {
				simd.Standardize(y[lo:hi], x[lo:], mean, scale*coefficient(weights, channel, 1))
				simd.AddScalar(y[lo:hi], y[lo:], coefficient(biases, channel, 0))
			})
		}
		ys.commit(i, yRow)
	})
}

func (k rowsIn[T]) groupNormGrad(op prim.Norm, dInput, dWeight, dBias, dOutput prim.View) {
	batch, groups, members, area := op.X.Shape[0], op.X.Shape[1], op.X.Shape[2], op.X.Shape[3]
	n, channels := members*area, groups*members
	xs, dys, dxs := k.rowsOfWidth(op.X, n), k.rowsOfWidth(dOutput, n), k.rowsOfWidth(dInput, n)
	partial := Backend.temporary(prim.RowMajor(batch, 2*channels), op.Stats.DType)
	stats, sums, weights := k.rowsOf(op.Stats), k.rowsOf(partial), k.vector(op.Weight)
	xs.each(1+stagesIfHalf(1, dInput, dOutput), func(i int, s rowStages[T]) {
		standard, stat, own := s[0], stats.row(i, nil), sums.row(i/groups, nil)
		x, dy, first := xs.read(i, standard), dys.read(i, s[1]), i%groups*members
		eachPiece(n, func(lo, hi int) { simd.Standardize(standard[lo:hi], x[lo:], stat[0], stat[1]) })
		var mean, slope float64
		for m := range members {
			g, weight := dy[m*area:][:area], float64(coefficient(weights, first+m, 1))
			dot, sum := dotOf(g, standard[m*area:]), sumOf(g)
			own[first+m], own[channels+first+m] = T(dot), T(sum)
			mean, slope = mean+weight*sum/float64(n), slope+weight*dot/float64(n)
		}
		if !dInput.Present() {
			return
		}
		row := dxs.row(i, s[1])
		for m := range members {
			dx, g, z := row[m*area:], dy[m*area:], standard[m*area:]
			eachPiece(area, func(lo, hi int) {
				simd.MulScalar(dx[lo:hi], g[lo:], coefficient(weights, first+m, 1))
				simd.StandardizeBackward(dx[lo:hi], dx[lo:], z[lo:], T(mean), T(slope), stat[1])
			})
		}
		dxs.commit(i, row)
	})
	addUpCoefficients(dWeight, dBias, partial)
}
