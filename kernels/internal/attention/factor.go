package attention

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/gemm"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// A factor is a packed right-hand side, of which each product may use just the
// first rows and columns.
type factor struct {
	scratch    *parallel.Scratch
	rows, cols int
	tile       gemm.Tile
}

// newFactor has room for rows×cols elements until it is released.
func newFactor(rows, cols int) factor {
	return factor{scratch: parallel.Borrow(gemm.PackedSize(rows, cols))}
}

func (f *factor) release() { f.scratch.Return() }

// load makes f a copy of m times scale.
func (f *factor) load(m gemm.Operand, scale float32) {
	f.rows, f.cols = m.Rows, m.Cols
	panels := f.scratch.Data[:gemm.PackedSize(m.Rows, m.Cols)]
	m.PackPanels(panels)
	if scale != 1 {
		simd.MulScalar(panels, panels, scale)
	}
}

// firstColumns sets c to the first columns of a·f. It may write on to the end of their panel.
func (f *factor) firstColumns(c, a gemm.Matrix) {
	c.Cols = min(roundUp(c.Cols, gemm.PanelCols()), roundUp(f.cols, simd.Lanes()))
	f.multiply(c, a, prim.Overwrite)
}

// multiply writes or adds to c the product of a and as many rows of f as a has columns.
func (f *factor) multiply(c, a gemm.Matrix, mode prim.WriteMode) {
	t := &f.tile
	t.A, t.Depth, t.B, t.SpareRows = a.Data, a.Cols, f.scratch.Data, f.rows-a.Cols
	t.Cols, t.CStride, t.Start, t.StartStride = c.Cols, c.RowStride, nil, c.RowStride
	for i := 0; i < a.Rows; i += t.Rows {
		t.Rows, t.C = min(gemm.TileRows, a.Rows-i), c.Data[i*c.RowStride:]
		if mode == prim.Accumulate {
			t.Start = t.C
		}
		for r := range t.Rows {
			t.RowStart[r] = (i + r) * a.RowStride
		}
		t.Run()
	}
}

// prefetch has the next products fetch some rows of a head. Those lie too far apart for the
// processor to foresee.
func (f *factor) prefetch(a *Floats, h head, s span) {
	if s.count() > 0 {
		f.tile.Prefetch(a.rows(h, s))
	}
}

// modeAt overwrites at the first step of a sum, which saves clearing it.
func modeAt(step int) prim.WriteMode {
	if step == 0 {
		return prim.Overwrite
	}
	return prim.Accumulate
}
