package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

var _ prim.PathKernels = Backend

// A walk is the working memory for one sequence. Its rows are padded to whole vectors.
type walk struct {
	steps, states int
	pitch, first  int // of the sequence's rows in an operand
	// before has the sums before a step, after two states that are never reached.
	before, maySkip []float64
	// ways has three rows: the probabilities of coming by a stay, a move and a skip. Like their
	// total, they are divided by the largest, whose logarithm is peak.
	ways, total, peak []float64
}

// eachWalk visits the sequences, on all cores.
func eachWalk(paths prim.Paths, visit func(w *walk)) {
	steps, batch, states := paths.Sums.Shape[0]-1, paths.Sums.Shape[1], paths.Sums.Shape[2]
	n := parallel.Chunks(states, simd.Lanes()/2) * simd.Lanes() / 2
	parallel.For(batch, costlyGrain/max(steps*states, 1), func(lo, hi int) {
		scratch, room := borrow[float64](7*n + 2)
		defer scratch.Return()
		fill(room, paths.Never)
		w := walk{
			steps: steps, states: states, pitch: batch * states, ways: room[:3*n],
			total: room[3*n:][:n], peak: room[4*n:][:n], maySkip: room[5*n:][:n], before: room[6*n:],
		}
		for sequence := lo; sequence < hi; sequence++ {
			w.first = sequence * states
			copy(w.maySkip, w.row(paths.MaySkip, 0))
			visit(&w)
		}
	})
}

func (w *walk) row(v prim.View, step int) []float64 {
	return slice[float64](address(v, step*w.pitch+w.first), w.states)
}

func (w *walk) way(skipped int) []float64 { return w.ways[skipped*len(w.peak):][:len(w.peak)] }

// weigh sets ways, total and peak for the step after sums.
func (w *walk) weigh(sums []float64) {
	copy(w.before[2:], sums)
	stay, move, skip := w.way(0), w.way(1), w.way(2)
	simd.Add(skip, w.before, w.maySkip)
	simd.Maximum(w.peak, w.before[2:], w.before[1:])
	simd.Maximum(w.peak, w.peak, skip)
	simd.Sub(stay, w.before[2:], w.peak)
	simd.Sub(move, w.before[1:], w.peak)
	simd.Sub(skip, skip, w.peak)
	simd.Exp(w.ways, w.ways)
	simd.Add(w.total, stay, move)
	simd.Add(w.total, w.total, skip)
}

func (backend) SumPaths(paths prim.Paths, emitted prim.View) {
	eachWalk(paths, func(w *walk) {
		for step := range w.steps {
			w.weigh(w.row(paths.Sums, step))
			simd.Log(w.total, w.total)
			after, here := w.row(paths.Sums, step+1), w.row(emitted, step)
			for s := range after {
				after[s] = w.peak[s] + w.total[s] + here[s]
			}
		}
	})
}

// SumPathsGrad hands each state's gradient back to the three that it can be reached from.
func (backend) SumPathsGrad(paths prim.Paths, dEmitted, dSums prim.View) {
	eachWalk(paths, func(w *walk) {
		copy(w.row(dEmitted, w.steps-1), w.row(dSums, w.steps))
		for step := w.steps - 1; step > 0; step-- {
			w.weigh(w.row(paths.Sums, step))
			after, before := w.row(dEmitted, step), w.row(dEmitted, step-1)
			given, stay, move, skip := w.row(dSums, step), w.way(0), w.way(1), w.way(2)
			var fromNext, fromSecond float64
			for s := w.states - 1; s >= 0; s-- {
				share := after[s] / w.total[s]
				before[s] = given[s] + share*stay[s] + fromNext
				fromNext, fromSecond = fromSecond+share*move[s], share*skip[s]
			}
		}
	})
}
