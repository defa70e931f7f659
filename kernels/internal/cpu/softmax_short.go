package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// This file is softmax.go for rows of up to shortSoftmax elements.
const shortSoftmax = 48

// exponentiate sets shifted to x less each row's largest element, and powers to its exponentials.
// It returns those elements, and the rows' sums of powers.
func (b *bundle[T]) exponentiate(shifted, powers, x []T) (largest, sums []T) {
	largest, sums = b.perRow[0], b.perRow[1]
	simd.MaxRows(largest, x)
	simd.Sub(shifted, x, b.spread(largest))
	simd.ExpSum(powers, shifted, 0)
	simd.SumRows(sums, powers)
	return largest, sums
}

func softmaxOfShortRows[T simd.Float](form prim.SoftmaxForm, ys, xs floatRows[T]) {
	xs.inBundles(xs.bundleGrain(), func(b *bundle[T]) {
		shifted, powers, y := b.stages[0], b.stages[1], b.of(ys).row(0, b.stages[0])
		_, sums := b.exponentiate(shifted, powers, b.of(xs).read(0, shifted))
		if form == prim.Probabilities {
			simd.ScalarDiv(sums, sums, 1)
			simd.Mul(y, powers, b.spread(sums))
		} else {
			simd.Log(sums, sums)
			simd.Sub(y, shifted, b.spread(sums))
		}
		b.of(ys).commit(0, y)
	})
}

func softmaxGradOfShortRows[T simd.Float](form prim.SoftmaxForm, dxs, dys, ys floatRows[T]) {
	ys.inBundles(ys.bundleGrain(), func(b *bundle[T]) {
		dy, y := b.of(dys).read(0, b.stages[0]), b.of(ys).read(0, b.stages[1])
		terms, sums, dx := b.stages[2], b.perRow[0], b.of(dxs).row(0, b.stages[2])
		if form == prim.Probabilities {
			simd.Mul(terms, dy, y)
			simd.SumRows(sums, terms)
			simd.Sub(terms, dy, b.spread(sums))
			simd.SoftmaxBackward(dx, terms, y, 0, 1)
		} else {
			simd.SumRows(sums, dy)
			simd.ScaledExp(terms, y, 0, -1, 0)
			simd.MulAdd(dx, terms, b.spread(sums), dy)
		}
		b.of(dxs).commit(0, dx)
	})
}

func crossEntropyOfShortRows[T simd.Float](op prim.CrossEntropy, losses []T, logits floatRows[T]) {
	targets, stats := elements[int64](op.Targets), elements[T](op.Stats)
	logits.inBundles(logits.bundleGrain(), func(b *bundle[T]) {
		shifted, totals := b.stages[0], b.perRow[2]
		largest, logSums := b.exponentiate(shifted, b.stages[1], b.of(logits).read(0, shifted))
		simd.Log(logSums, logSums)
		if op.Smoothing > 0 {
			simd.SumRows(totals, shifted)
		}
		for i, logSum := range logSums {
			row := b.first + i
			if targets[row] == op.Ignore {
				losses[row], stats[2*row], stats[2*row+1] = 0, 0, 0
				continue
			}
			loss := float64(logSum) - (1-op.Smoothing)*float64(shifted[i*b.width+int(targets[row])])
			if op.Smoothing > 0 {
				loss -= op.Smoothing / float64(b.width) * float64(totals[i])
			}
			losses[row], stats[2*row], stats[2*row+1] = T(loss), largest[i], logSum
		}
	})
}

func crossEntropyGradOfShortRows[T simd.Float](
	op prim.CrossEntropy, dxs, logits floatRows[T], dLosses []T,
) {
	targets, stats := elements[int64](op.Targets), elements[T](op.Stats)
	logits.inBundles(logits.bundleGrain(), func(b *bundle[T]) {
		largest, scales, gains := b.perRow[0], b.perRow[1], dLosses[b.first:][:b.count]
		for i := range gains {
			largest[i], scales[i] = stats[2*(b.first+i)], -stats[2*(b.first+i)+1]
		}
		simd.Exp(scales, scales)
		simd.Mul(scales, scales, gains)
		powers, dx := b.stages[0], b.of(dxs).row(0, b.stages[0])
		simd.Sub(powers, b.of(logits).read(0, powers), b.spread(largest))
		simd.ScaledExp(powers, powers, 0, 1, 0)
		simd.Mul(dx, powers, b.spread(scales))
		if op.Smoothing > 0 {
			simd.Axpy(dx, b.spread(gains), T(-op.Smoothing/float64(b.width)))
		}
		for i, target := range targets[b.first:][:b.count] {
			if row := dx[i*b.width:][:b.width]; target == op.Ignore {
				clear(row)
			} else {
				row[target] -= T(float64(gains[i]) * (1 - op.Smoothing))
			}
		}
		b.of(dxs).commit(0, dx)
	})
}
