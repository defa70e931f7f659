package attention

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/gemm"
	"github.com/strut/strut/kernels/internal/parallel"
)

// wide is some rows in float32: the stored ones, or a stand-in if those have 16 bits.
type wide struct {
	gemm.Matrix
	stored  gemm.Operand
	scratch *parallel.Scratch
}

// forWriting returns rows with undefined contents, which take effect with store.
func forWriting(stored gemm.Operand) wide {
	if stored.DType == prim.Float32 {
		return wide{Matrix: stored.Matrix()}
	}
	scratch := parallel.Borrow(stored.Rows * stored.Cols)
	return wide{gemm.RowMajor(scratch.Data, stored.Rows, stored.Cols), stored, scratch}
}

// forReading returns rows that are valid until release.
func forReading(stored gemm.Operand) wide {
	w := forWriting(stored)
	if w.scratch != nil {
		gemm.Copy(w.Operand(), stored)
	}
	return w
}

func (w *wide) store() {
	if w.scratch != nil {
		gemm.Copy(w.stored, w.Operand())
	}
	w.release()
}

func (w *wide) release() {
	if w.scratch != nil {
		w.scratch.Return()
	}
	*w = wide{}
}

// rows returns at most count rows from the first on.
func (w *wide) rows(first, count int) gemm.Matrix { return rowsFrom(w.Matrix, first, count) }

func rowsFrom(m gemm.Matrix, first, count int) gemm.Matrix {
	return m.Block(first, 0, count, m.Cols)
}
