package vision

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/gemm"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

// Packed filters are panels [Taps, In, width] of gemm.PanelCols() filters each, the last perhaps
// of fewer. They are as large as the plain ones, and both methods of convolving read them in place.

// Packs reports whether Conv takes these filters packed.
func Packs(f Filters, groups int, w prim.Window) bool {
	return groups == 1 && f.In > 1 && f.Out%simd.Lanes() == 0 && w.Dilation[1] == 1
}

// panel returns the packed filters that share a panel with filter out.
func (f Filters) panel(packed []float32, out int) (panel []float32, filters span) {
	filters = spanAt(out/gemm.PanelCols(), gemm.PanelCols(), f.Out)
	return packed[filters.first*f.size():][:filters.n*f.size()], filters
}

// eachPanel visits the panels of packed on all cores, each with its own plain filters.
func (f Filters) eachPanel(packed []float32, visit func(panel []float32, own Filters)) {
	parallel.For(f.Out, gemm.PanelCols(), func(first, _ int) {
		panel, filters := f.panel(packed, first)
		own := f
		own.Data, own.Out = f.Data[first*f.size():][:len(panel)], filters.n
		visit(panel, own)
	})
}

// Pack fills packed from f.
func (f Filters) Pack(packed []float32) {
	f.eachPanel(packed, func(panel []float32, own Filters) {
		rows, reordered := own.matrix()
		defer reordered.Return()
		gemm.PackPanels(panel, rows.T())
	})
}

// Unpack fills f from packed.
func (f Filters) Unpack(packed []float32) {
	f.eachPanel(packed, func(panel []float32, own Filters) {
		rows := parallel.Borrow(len(panel))
		defer rows.Return()
		simd.Transpose(rows.Data, f.size(), panel, own.Out, f.size(), own.Out)
		own.setRows(rows.Data)
	})
}
