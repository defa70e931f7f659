package nnlayers

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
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
	kit.Need(window == 1 || window == 2, "NewQRNN", "the window is 1 or 2, not %d", window)
	linear := NewLinear(window*in, 3*hidden, options...)
	return module.Register(&QRNN{Linear: linear, in: in, hidden: hidden, window: window})
}

// Forward maps x [length, batch, in] to [length, batch, hidden], and s to the state after it.
func (q *QRNN) Forward(x *tensor.Tensor, s State) (*tensor.Tensor, State) {
	x = q.Received(x)
	if x.Rank() != 3 || x.Size(0) == 0 || x.Size(2) != q.in {
		kit.Fail("QRNN", x, "needs a batch of sequences with %d features", q.in)
	}
	if s.C == nil && s.H != nil {
		kit.Fail("QRNN", s.H, "carries only its cell, so it would ignore this state; give it as C")
	}
	batch, next := x.Size(1), State{}
	c := stateOrZeros("QRNN", s.C, x, []int{1, batch, q.hidden})
	if q.window == 2 {
		before := stateOrZeros("QRNN", s.Input, x, []int{1, batch, q.in})
		previous := tensor.Cat(0, before, x.Slice(0, 0, -1))
		x, next.Input = tensor.Cat(2, x, previous), x.Slice(0, -1, tensor.End)
	}
	z, f, o := thirds(q.Linear.Forward(x), 2)
	gates := tensor.Stack(1, z.Tanh(), f.Sigmoid())
	cells := unrolled(gates, c.At(0), func(gates, c *tensor.Tensor) *tensor.Tensor {
		candidate, forget := gates.At(0), gates.At(1)
		return c.Lerp(candidate, forget)
	})
	next.C = cells.Slice(0, -1, tensor.End)
	return q.Observed(o.Sigmoid().Mul(cells)), next
}
