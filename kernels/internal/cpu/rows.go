package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

// rowPiece is how much of a long row is worked on at once: it stays in the first-level cache
// between passes, its sum is precise in float32, and the assembly returns soon.
const rowPiece = 2048

// floatRows is a contiguous float32 operand seen along its last dimension. An
// absent one has no data.
type floatRows struct {
	data  []float32
	width int
}

func floatRowsOf(v prim.View) floatRows {
	if !v.Present() {
		return floatRows{}
	}
	return floatRows{slice[float32](start(v), v.Numel), v.Shape[len(v.Shape)-1]}
}

func (r floatRows) count() int          { return len(r.data) / r.width }
func (r floatRows) row(i int) []float32 { return r.data[i*r.width:][:r.width] }

// grain is the number of rows that one core takes at a time. A short row costs mostly calls.
func (r floatRows) grain() int { return max(2*costlyGrain/(r.width+32), 1) }

// each calls body for every row, on all cores.
func (r floatRows) each(body func(i int)) {
	parallel.For(r.count(), r.grain(), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			body(i)
		}
	})
}

// eachPiece calls body for the pieces of a row of n elements.
func eachPiece(n int, body func(lo, hi int)) {
	for lo := 0; lo < n; lo += rowPiece {
		body(lo, min(lo+rowPiece, n))
	}
}

// sumPieces adds up what part gives for the pieces of a row of n elements.
func sumPieces(n int, part func(lo, hi int) float32) (total float64) {
	for lo := 0; lo < n; lo += rowPiece {
		total += float64(part(lo, min(lo+rowPiece, n)))
	}
	return total
}
