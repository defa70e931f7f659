package cpu

import (
	"math"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

var (
	_ prim.SoftmaxKernels      = Backend
	_ prim.CrossEntropyKernels = Backend
)

func largestOf(x []float32) float32 {
	largest := float32(math.Inf(-1))
	eachPiece(len(x), func(lo, hi int) { largest = max(largest, simd.Max(x[lo:hi])) })
	return largest
}

func (backend) Softmax(form prim.SoftmaxForm, output, input prim.View) {
	ys, xs := floatRowsOf(output), floatRowsOf(input)
	xs.each(func(i int) {
		y, x := ys.row(i), xs.row(i)
		largest := largestOf(x)
		sum := sumPieces(len(x), func(lo, hi int) float32 {
			return simd.ExpSum(y[lo:hi], x[lo:], largest)
		})
		if form == prim.Probabilities {
			eachPiece(len(x), func(lo, hi int) { simd.MulScalar(y[lo:hi], y[lo:], float32(1/sum)) })
			return
		}
		logSum := float32(math.Log(sum))
		eachPiece(len(x), func(lo, hi int) {
			simd.AddScalar(y[lo:hi], x[lo:], -largest)
			simd.AddScalar(y[lo:hi], y[lo:], -logSum)
		})
	})
}

func (backend) SoftmaxGrad(form prim.SoftmaxForm, dInput, dOutput, output prim.View) {
	dxs, dys, ys := floatRowsOf(dInput), floatRowsOf(dOutput), floatRowsOf(output)
	ys.each(func(i int) {
		dx, dy, y := dxs.row(i), dys.row(i), ys.row(i)
		if form == prim.Probabilities {
			mean := float32(sumPieces(len(y), func(lo, hi int) float32 {
				return simd.Dot(dy[lo:hi], y[lo:])
			}))
			eachPiece(len(y), func(lo, hi int) {
				simd.SoftmaxBackward(dx[lo:hi], dy[lo:], y[lo:], mean, 1)
			})
			return
		}
		sum := float32(sumPieces(len(y), func(lo, hi int) float32 { return simd.Sum(dy[lo:hi]) }))
		eachPiece(len(y), func(lo, hi int) {
			simd.ScaledExp(dx[lo:hi], y[lo:], 0, -sum, 0)
			simd.Add(dx[lo:hi], dx[lo:], dy[lo:])
		})
	})
}

func (backend) CrossEntropy(op prim.CrossEntropy, output prim.View) error {
	logits, stats := floatRowsOf(op.Logits), floatRowsOf(op.Stats)
	targets, losses := elements[int64](op.Targets), elements[float32](output)
	for _, target := range targets {
		if target != op.Ignore && uint64(target) >= uint64(logits.width) {
			return prim.IndexError(target, logits.width)
		}
	}
	parallel.For(len(targets), logits.grain(), func(first, end int) {
		scratch := parallel.Borrow(rowPiece)
		defer scratch.Return()
		for i := first; i < end; i++ {
			if targets[i] == op.Ignore {
				losses[i] = 0
				clear(stats.row(i))
				continue
			}
			x := logits.row(i)
			largest := largestOf(x)
			logSum := math.Log(sumPieces(len(x), func(lo, hi int) float32 {
				return simd.ExpSum(scratch.Data[:hi-lo], x[lo:], largest)
			}))
			loss := logSum - (1-op.Smoothing)*float64(x[targets[i]]-largest)
			if op.Smoothing > 0 {
				loss -= op.Smoothing / float64(len(x)) * sumPieces(len(x), func(lo, hi int) float32 {
					simd.AddScalar(scratch.Data[:hi-lo], x[lo:], -largest)
					return simd.Sum(scratch.Data[:hi-lo])
				})
			}
			losses[i], stats.row(i)[0], stats.row(i)[1] = float32(loss), largest, float32(logSum)
		}
	})
	return nil
}

func (backend) CrossEntropyGrad(op prim.CrossEntropy, dLogits, dLosses prim.View) {
	logits, stats, dxs := floatRowsOf(op.Logits), floatRowsOf(op.Stats), floatRowsOf(dLogits)
	targets, gains := elements[int64](op.Targets), elements[float32](dLosses)
	logits.each(func(i int) {
		dx, x, gain := dxs.row(i), logits.row(i), float64(gains[i])
		if targets[i] == op.Ignore {
			clear(dx)
			return
		}
		largest, scale := stats.row(i)[0], float32(gain*math.Exp(-float64(stats.row(i)[1])))
		shift := float32(-gain * op.Smoothing / float64(len(x)))
		eachPiece(len(x), func(lo, hi int) {
			simd.ScaledExp(dx[lo:hi], x[lo:], largest, scale, shift)
		})
		dx[targets[i]] -= float32(gain * (1 - op.Smoothing))
	})
}
