package cpu

import (
	"math"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

var (
	_ prim.SoftmaxKernels      = Backend
	_ prim.CrossEntropyKernels = Backend
)

func (backend) Softmax(form prim.SoftmaxForm, y, x prim.View) { rowKernelsFor(x).softmax(form, y, x) }

func (backend) SoftmaxGrad(form prim.SoftmaxForm, dx, dy, y prim.View) {
	rowKernelsFor(y).softmaxGrad(form, dx, dy, y)
}

func (backend) CrossEntropy(op prim.CrossEntropy, losses prim.View) error {
	classes := op.Logits.Shape[1]
	for _, target := range elements[int64](op.Targets) {
		if target != op.Ignore && uint64(target) >= uint64(classes) {
			return prim.IndexError(target, classes)
		}
	}
	rowKernelsFor(op.Logits).crossEntropy(op, losses)
	return nil
}

func (backend) CrossEntropyGrad(op prim.CrossEntropy, dLogits, dLosses prim.View) {
	rowKernelsFor(op.Logits).crossEntropyGrad(op, dLogits, dLosses)
}

func largestOf[T simd.Float](x []T) T {
	largest := T(math.Inf(-1))
	eachPiece(len(x), func(lo, hi int) { largest = max(largest, simd.Max(x[lo:hi])) })
	return largest
}

func (k rowsIn[T]) softmax(form prim.SoftmaxForm, output, input prim.View) {
	ys, xs := k.rowsOf(output), k.rowsOf(input)
	if xs.width <= shortSoftmax {
		softmaxOfShortRows(form, ys, xs)
		return
	}
	xs.each(stagesIfHalf(2, output, input), func(i int, s rowStages[T]) {
		x, y := xs.read(i, s[0]), ys.row(i, s[1])
		largest := largestOf(x)
		sum := sumPieces(len(x), func(lo, hi int) T { return simd.ExpSum(y[lo:hi], x[lo:], largest) })
		if form == prim.Probabilities {
			eachPiece(len(x), func(lo, hi int) { simd.MulScalar(y[lo:hi], y[lo:], T(1/sum)) })
		} else {
			logSum := T(math.Log(sum))
			eachPiece(len(x), func(lo, hi int) {
				simd.AddScalar(y[lo:hi], x[lo:], -largest)
				simd.AddScalar(y[lo:hi], y[lo:], -logSum)
			})
		}
		ys.commit(i, y)
	})
}

func (k rowsIn[T]) softmaxGrad(form prim.SoftmaxForm, dInput, dOutput, output prim.View) {
	dxs, dys, ys := k.rowsOf(dInput), k.rowsOf(dOutput), k.rowsOf(output)
	if ys.width <= shortSoftmax {
		softmaxGradOfShortRows(form, dxs, dys, ys)
		return
	}
	ys.each(stagesIfHalf(2, dInput, dOutput, output), func(i int, s rowStages[T]) {
		dy, y, dx := dys.read(i, s[0]), ys.read(i, s[1]), dxs.row(i, s[1])
		if form == prim.Probabilities {
			mean := T(dotOf(dy, y))
			eachPiece(len(y), func(lo, hi int) {
				simd.SoftmaxBackward(dx[lo:hi], dy[lo:], y[lo:], mean, 1)
			})
		} else {
			sum := T(sumOf(dy))
			eachPiece(len(y), func(lo, hi int) {
				simd.ScaledExp(dx[lo:hi], y[lo:], 0, -sum, 0)
				simd.Add(dx[lo:hi], dx[lo:], dy[lo:])
			})
		}
		dxs.commit(i, dx)
	})
}

func (k rowsIn[T]) crossEntropy(op prim.CrossEntropy, output prim.View) {
	logits, stats := k.rowsOf(op.Logits), k.rowsOf(op.Stats)
	targets, losses := elements[int64](op.Targets), elements[T](output)
	if logits.width <= shortSoftmax {
		crossEntropyOfShortRows(op, losses, logits)
		return
	}
	logits.inChunks(logits.grain(), stagesIfHalf(1, op.Logits), func(first, end int, s rowStages[T]) {
		scratch, piece := borrow[T](rowPiece)
		defer scratch.Return()
		for i := first; i < end; i++ {
			stat := stats.row(i, nil)
			if targets[i] == op.Ignore {
				losses[i], stat[0], stat[1] = 0, 0, 0
				continue
			}
			x := logits.read(i, s[0])
			largest := largestOf(x)
			logSum := math.Log(sumPieces(len(x), func(lo, hi int) T {
				return simd.ExpSum(piece[:hi-lo], x[lo:], largest)
			}))
			loss := logSum - (1-op.Smoothing)*float64(x[targets[i]]-largest)
			if op.Smoothing > 0 {
				loss -= op.Smoothing / float64(len(x)) * sumPieces(len(x), func(lo, hi int) T {
					simd.AddScalar(piece[:hi-lo], x[lo:], -largest)
					return simd.Sum(piece[:hi-lo])
				})
			}
			losses[i], stat[0], stat[1] = T(loss), largest, T(logSum)
		}
	})
}

func (k rowsIn[T]) crossEntropyGrad(op prim.CrossEntropy, dLogits, dLosses prim.View) {
	logits, stats, dxs := k.rowsOf(op.Logits), k.rowsOf(op.Stats), k.rowsOf(dLogits)
	targets, gains := elements[int64](op.Targets), elements[T](dLosses)
	if logits.width <= shortSoftmax {
		crossEntropyGradOfShortRows(op, dxs, logits, gains)
		return
	}
	logits.each(stagesIfHalf(1, op.Logits, dLogits), func(i int, s rowStages[T]) {
		dx, gain, stat := dxs.row(i, s[0]), float64(gains[i]), stats.row(i, nil)
		if targets[i] == op.Ignore {
			clear(dx)
		} else {
			x, largest, scale := logits.read(i, s[0]), stat[0], T(gain*math.Exp(-float64(stat[1])))
			shift := T(-gain * op.Smoothing / float64(len(x)))
			eachPiece(len(x), func(lo, hi int) {
				simd.ScaledExp(dx[lo:hi], x[lo:], largest, scale, shift)
			})
			dx[targets[i]] -= T(gain * (1 - op.Smoothing))
		}
		dxs.commit(i, dx)
	})
}
