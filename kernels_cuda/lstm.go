//go:build cuda

package kernels_cuda

import (
	"github.com/strut/strut/internal/prim"
)

var _ prim.LSTMKernels = (*device)(nil)

// lstmCell is Cell of lstm.cu.
type lstmCell struct {
	gates, oldC, c uint64
	units, hidden  int
}

func (d *device) bindCell(cell prim.LSTMCell) lstmCell {
	return lstmCell{
		d.address(cell.Gates), d.address(cell.OldC), d.address(cell.C), cell.C.Numel, cell.C.Shape[1],
	}
}

func (d *device) LSTMCell(cell prim.LSTMCell, input, h prim.View) {
	defer d.enter("LSTMCell").leave()
	launch(d, typed("lstm", "lstm_cell", h.DType), threadEach(h.Numel), &struct {
		lstmCell
		input, h uint64
	}{d.bindCell(cell), d.address(input), d.address(h)})
}

func (d *device) LSTMCellBackward(cell prim.LSTMCell, grads prim.LSTMCellGrads) {
	defer d.enter("LSTMCellBackward").leave()
	launch(d, typed("lstm", "lstm_cell_grad", cell.C.DType), threadEach(cell.C.Numel), &struct {
		lstmCell
		fromH, fromC, dh, dc, dGates uint64
	}{
		d.bindCell(cell), d.address(grads.FromH), d.address(grads.FromC),
		d.address(grads.H), d.address(grads.C), d.address(grads.Gates),
	})
}
