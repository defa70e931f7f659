package prim

// LSTMCell holds one time step of an LSTM. Every view is a contiguous matrix with
// a row per sequence. Gates come in the order input, forget, cell, output.
type LSTMCell struct {
	Gates   View // [batch, 4·hidden]
	OldC, C View // [batch, hidden]
}

// LSTMCellGrads holds the gradients at one time step, laid out as in LSTMCell.
type LSTMCellGrads struct {
	// FromH and FromC are optional: what this step's outputs got from outside.
	FromH, FromC View
	// H and C come from the following step. C is replaced by the gradient of OldC.
	H, C View
	// Gates receives the gradient of the gates before their activations.
	Gates View
}

// LSTMKernels do all of an LSTM step but its matrix product in one kernel.
type LSTMKernels interface {
	// LSTMCell adds input to the gates, activates them in place, and writes C and h.
	LSTMCell(cell LSTMCell, input, h View)
	// LSTMCellBackward reads a cell as LSTMCell left it.
	LSTMCellBackward(cell LSTMCell, grads LSTMCellGrads)
}

// PackKernels multiply faster by a matrix that they have rearranged first.
type PackKernels interface {
	// Pack copies b [1, k, n]. Until release, multiply sets dst to a·b, for operands as in MatMul.
	Pack(b View) (multiply func(dst, a View), release func())
}
