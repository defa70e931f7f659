package quant

import (
	"runtime"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

var best = available()[len(available())-1]

// Path names the instructions that Linear uses.
func Path() string { return best.name }

// Linear describes Out = Activation(X·Weightᵀ + Bias + Residual). X, Residual and Out are
// row-major, with a row for each token. Out overlaps none of the others.
//
// X is rounded to integers, with a scale for each group of a token's values. So a token's result
// depends neither on the other tokens nor on the number of cores. It is NaN if the token has a
// value that is not finite.
type Linear struct {
	Out, X []float32
	Weight Matrix

	// Each of these may be nil.
	Bias, Residual []float32
	Activation     func(dst, x []float32)
}

// fewTokens is the most for which a product for each beats one with a panel.
const fewTokens = 4

// Suits reports whether Linear is the best way to multiply by so many tokens. It is not for 16-bit
// floats, nor for many tokens on a processor that has vector routines only for float32.
func Suits(encoding prim.Encoding, tokens int) bool {
	hasIntegers := encoding == prim.Int8Rows || formats[encoding].unpack != nil
	return hasIntegers && (tokens <= fewTokens || best != plainGo || simd.Path() == simd.Go)
}

// Run computes the product on all cores.
func (l Linear) Run() { l.run(best) }

// A plan is a Linear and the way to compute it.
type plan struct {
	Linear
	encodingRoutines
	*routines

	panelTokens         int
	tokens, rowBytes    int
	zero, group, groups int
	limit               float32 // of the activations' integers
}

func (l Linear) run(r *routines) {
	w, f := l.Weight, formats[l.Weight.Encoding]
	p := &plan{
		Linear: l, encodingRoutines: r.of[w.Encoding], routines: r,
		tokens: len(l.X) / w.Cols, rowBytes: w.rowBytes(), zero: f.zero, group: f.group, limit: 127,
	}
	if w.Encoding == prim.Int8Rows {
		// One outlier costs only its own group precision, and groups of 128 cost little time.
		p.zero, p.group = rowZero, max(min(w.Cols&-w.Cols, 128), 32)
		if r.narrow {
			p.limit = 64
		}
	}
	p.groups = ceilDiv(w.Cols, p.group)
	switch {
	case len(l.Out) == 0:
	case p.tokens <= fewTokens:
		p.multiplyTokens()
	default:
		p.multiplyPanels()
	}
}

// width is the length of a row in whole groups.
func (p *plan) width() int { return p.groups * p.group }

// overhang is how far a routine reads past a row, to multiply by zeros.
func (p *plan) overhang() int { return p.width() - p.Weight.Cols }

// words is the size of a rounded token: its integers, and then its summaries.
func (p *plan) words() int { return p.width()/4 + 2*p.groups }

func (p *plan) finish(results, residual []float32) {
	if residual != nil {
		simd.Add(results, results, residual)
	}
	if p.Activation != nil {
		p.Activation(results, results)
	}
}

func (p *plan) strips() int { return ceilDiv(p.Weight.Rows, stripRows) }

// shareStrips gives the cores equal runs of strips, since memory is faster in long ones. cost is
// the time for a strip, where that for one token is 1.
func (p *plan) shareStrips(cost int, multiply func(w *worker, lo, hi int)) {
	const leastWork, mostWork = 1 << 15, 1 << 20
	procs, stripWork := runtime.GOMAXPROCS(0), cost*stripRows*p.width()
	runs := procs * ceilDiv(p.strips(), procs*ceilDiv(mostWork, stripWork))
	parallel.For(p.strips(), max(ceilDiv(p.strips(), runs), leastWork/stripWork), func(lo, hi int) {
		w := p.newWorker()
		multiply(w, lo, hi)
		w.release()
	})
}

func ceilDiv(n, d int) int { return (n + d - 1) / d }

func asBytes[T int8 | byte](words []float32) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}
