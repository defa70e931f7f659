package nnlayers

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// QRNN is a quasi-recurrent layer (Bradbury and others, 2016). Its gates depend on the
// input alone, so one matrix product serves all time steps.
type QRNN struct {
	module.Base
	Linear *Linear // to the gates z, f and o

	in, hidden, window int
}

// NewQRNN returns a QRNN whose gates see window inputs: the present one, or with 2
// also the one before. It takes the options of [NewLinear].
func NewQRNN(in, hidden, window int, options ...Option) *QRNN {
	need(window == 1 || window == 2, "NewQRNN", "the window is 1 or 2, not %d", window)
	return module.Register(&QRNN{Linear: NewLinear(window*in, 3*hidden, options...), in: in, hidden: hidden, window: window})
}

// Forward maps x [length, batch, in] to [length, batch, hidden], and s to the state after it.
func (q *QRNN) Forward(x *tensor.Tensor, s State) (*tensor.Tensor, State) {
	if x.Rank() != 3 || x.Size(0) == 0 || x.Size(2) != q.in {
		fail("QRNN", x, "needs a batch of sequences with %d features", q.in)
	}
	if s.C == nil && s.H != nil {
		fail("QRNN", s.H, "carries only its cell, so it would ignore this state; give it as C")
	}
	batch, next := x.Size(1), State{}
	c := stateOrZeros("QRNN", s.C, x, []int{1, batch, q.hidden})
	if q.window == 2 {
		previous := tensor.Cat(0, stateOrZeros("QRNN", s.Input, x, []int{1, batch, q.in}), x.Slice(0, 0, -1))
		x, next.Input = tensor.Cat(2, x, previous), x.Slice(0, -1, tensor.End)
	}
	gates := q.Linear.Forward(x).Chunk(2, 3)
	candidates, forget := gates[0].Tanh(), gates[1].Sigmoid()
	cells := unrolled(tensor.Stack(1, candidates, forget), c.At(0), func(zf, c *tensor.Tensor) *tensor.Tensor {
		return c.Lerp(zf.At(0), zf.At(1))
	})
	next.C = cells.Slice(0, -1, tensor.End)
	return q.Observed(gates[2].Sigmoid().Mul(cells)), next
}
