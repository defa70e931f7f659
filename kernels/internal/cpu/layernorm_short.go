package cpu

import (
	"math"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// This file is layernorm.go for rows of up to shortNorm elements.
const shortNorm = 96

func (k rowsIn[T]) normOfShortRows(op prim.Norm, ys, xs floatRows[T]) {
	weight, bias, n := k.vector(op.Weight), k.vector(op.Bias), float64(xs.width)
	xs.inBundles(xs.bundleGrain(), func(b *bundle[T]) {
		x, y := b.of(xs).read(0, b.stages[0]), b.of(ys).row(0, b.stages[0])
		means, scales, squares := b.perRow[0], b.perRow[1], b.stages[1]
		if clear(means); op.Centered {
			simd.SumRows(means, x)
			simd.DivScalar(means, means, T(n))
			simd.Sub(b.stages[0], x, b.spread(means))
			x = b.stages[0]
		}
		simd.Mul(squares, x, x)
		simd.SumRows(scales, squares)
		stats := elements[T](op.Stats)[2*b.first:]
		for i, sum := range scales {
			scales[i] = T(1 / math.Sqrt(float64(sum)/n+op.Eps))
			stats[2*i], stats[2*i+1] = means[i], scales[i]
		}
		if simd.Mul(y, x, b.spread(scales)); weight != nil {
			simd.Mul(y, y, b.tiled(weight))
		}
		if bias != nil {
			simd.Add(y, y, b.tiled(bias))
		}
		b.of(ys).commit(0, y)
	})
}

// normGradOfShortRows adds the terms for the weight and the bias to a row of sums for each grain.
func (k rowsIn[T]) normGradOfShortRows(op prim.Norm, dxs, dys, sums floatRows[T], grain int) {
	xs, weight := k.rowsOf(op.X), k.vector(op.Weight)
	xs.inBundles(grain, func(b *bundle[T]) {
		means, scales, stats := b.perRow[0], b.perRow[1], elements[T](op.Stats)[2*b.first:]
		for i := range means {
			means[i], scales[i] = stats[2*i], stats[2*i+1]
		}
		standard, g, terms := b.stages[0], b.of(dys).read(0, b.stages[1]), b.stages[2]
		simd.Sub(standard, b.of(xs).read(0, standard), b.spread(means))
		simd.Mul(standard, standard, b.spread(scales))
		if sums.first != nil {
			own := sums.row(b.first/grain, nil)
			if b.first%grain == 0 {
				clear(own)
			}
			simd.Mul(terms, g, standard)
			b.addRows(own[:b.width], terms)
			b.addRows(own[b.width:], g)
		}
		if dxs.first == nil {
			return
		}
		if weight != nil {
			simd.Mul(b.stages[1], g, b.tiled(weight))
			g = b.stages[1]
		}
		simd.Mul(terms, g, standard)
		simd.MulAdd(terms, standard, b.spread(b.negatedMeans(terms)), g)
		if op.Centered {
			simd.Add(terms, terms, b.spread(b.negatedMeans(g)))
		}
		dx := b.of(dxs).row(0, terms)
		simd.Mul(dx, terms, b.spread(scales))
		b.of(dxs).commit(0, dx)
	})
}

func (b *bundle[T]) negatedMeans(x []T) []T {
	means := b.perRow[2]
	simd.SumRows(means, x)
	simd.DivScalar(means, means, -T(b.width))
	return means
}
