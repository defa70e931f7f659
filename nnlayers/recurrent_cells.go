package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// LSTMCell is one step of an [LSTM]. It is a module with the parameters WeightIH, WeightHH, BiasIH
// and BiasHH.
type LSTMCell struct{ stepper }

// NewLSTMCell returns a cell whose weights and biases start evenly within ±1/√hidden.
// Options: [NoBias], [WeightInit], [BiasInit].
func NewLSTMCell(in, hidden int, options ...Option) *LSTMCell {
	c := &LSTMCell{}
	c.build(lstmCell("LSTMCell"), in, hidden, options)
	return module.Register(c)
}

// Forward returns the state after x [batch, in] or [in]. Its H is the output. The zero State
// starts a sequence.
func (c *LSTMCell) Forward(x *tensor.Tensor, s State) State { return c.step(x, s) }

// GRUCell is one step of a [GRU], with the parameters of an [LSTMCell].
type GRUCell struct{ stepper }

// NewGRUCell returns a cell that starts, and takes options, as [NewLSTMCell] does.
func NewGRUCell(in, hidden int, options ...Option) *GRUCell {
	c := &GRUCell{}
	c.build(gruCell("GRUCell"), in, hidden, options)
	return module.Register(c)
}

// Forward returns the state h [batch, hidden] after x [batch, in]. A nil h starts a sequence.
func (c *GRUCell) Forward(x, h *tensor.Tensor) *tensor.Tensor { return c.step(x, State{H: h}).H }

// RNNCell is one step of an [RNN], with the parameters of an [LSTMCell].
type RNNCell struct{ stepper }

// NewRNNCell is [NewGRUCell] for a cell with tanh. It also takes [RecurrentReLU].
func NewRNNCell(in, hidden int, options ...Option) *RNNCell {
	var relu bool
	c := &RNNCell{}
	c.build(elmanCell("RNNCell", &relu), in, hidden, options, recurrentReLU.Into(&relu))
	return module.Register(c)
}

// Forward returns the state h [batch, hidden] after x [batch, in]. A nil h starts a sequence.
func (c *RNNCell) Forward(x, h *tensor.Tensor) *tensor.Tensor { return c.step(x, State{H: h}).H }

// A stepper runs a cell on a sequence of one step.
type stepper struct {
	module.Base
	WeightIH, WeightHH *grad.Parameter
	BiasIH, BiasHH     *grad.Parameter `nn:"param,optional"`

	cell       cell
	in, hidden int
}

func (s *stepper) build(c cell, in, hidden int, options []Option, more ...kit.Accepted) {
	kit.NeedPositive("New"+c.name, in, hidden)
	var b kit.Builder
	b.Read("New"+c.name, options, append(more, b.AcceptWeightAndBias())...)
	init, rows := kit.DefaultInit(hidden), c.gates*hidden
	s.cell, s.in, s.hidden = c, in, hidden
	s.WeightIH, s.WeightHH = b.Weight(init, rows, in), b.Weight(init, rows, hidden)
	s.BiasIH, s.BiasHH = b.Bias(init, rows), b.Bias(init, rows)
}

func (s *stepper) step(x *tensor.Tensor, state State) State {
	x = s.Received(x)
	if x.Rank() != 1 && x.Rank() != 2 || x.Size(-1) != s.in {
		kit.Fail(s.cell.name, x, "needs an input [batch, %d] or [%[1]d]", s.in)
	}
	shape := append(x.Shape()[:x.Rank()-1], s.hidden)
	batch := x.Numel() / s.in
	first := State{H: stateOrZeros(s.cell.name, state.H, x, shape).Reshape(batch, s.hidden)}
	if s.cell.hasC {
		first.C = stateOrZeros(s.cell.name, state.C, x, shape).Reshape(batch, s.hidden)
	}
	next := s.cell.scan(x.Reshape(1, batch, s.in), first, cellParameters{
		weightIH: s.WeightIH, weightHH: s.WeightHH, biasIH: s.BiasIH, biasHH: s.BiasHH,
	}).each(func(t *tensor.Tensor) *tensor.Tensor { return t.Reshape(shape...) })
	next.H = s.Observed(next.H)
	return next
}
