package nnlayers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// State is what a recurrent layer carries from one call to the next. It is a value,
// not part of the layer, and the zero State starts a sequence.
type State struct {
	// H is the output of an RNN, GRU or LSTM, and C the cell of an LSTM or QRNN.
	// Both are [layers·directions, batch, hidden], or [batch, hidden] for an LSTMCell.
	H, C *tensor.Tensor
	// Input is the last input of a QRNN that looks back a step, [1, batch, in].
	Input *tensor.Tensor
}

// Detach returns a copy of s without its history, which outlives any grad.Scope.
// Truncated backpropagation carries that to the next batch.
func (s State) Detach() State {
	return s.each(func(t *tensor.Tensor) *tensor.Tensor { return grad.Keep(t.Detach().Clone()) })
}

func (s State) each(change func(*tensor.Tensor) *tensor.Tensor) State {
	for _, t := range []**tensor.Tensor{&s.H, &s.C, &s.Input} {
		if *t != nil {
			*t = change(*t)
		}
	}
	return s
}

// Recurrent is a layer that maps a sequence [length, batch, in] and a state to a
// sequence [length, batch, out] and the state after it.
type Recurrent interface {
	module.Module
	Forward(x *tensor.Tensor, s State) (*tensor.Tensor, State)
}

var (
	layerCount    = kit.NewSetting[int]("Layers")
	bidirectional = kit.NewSetting[bool]("Bidirectional")
)

// Layers stacks count recurrent layers. [WithDropout] acts between them.
func Layers(count int) Option {
	kit.NeedPositive("Layers", count)
	return layerCount.Option(count)
}

// Bidirectional adds a pass from the end of the sequence to each recurrent layer,
// which doubles the width of its output.
func Bidirectional() Option { return bidirectional.Option(true) }

// A cell is what tells an RNN, a GRU and an LSTM apart.
type cell struct {
	name  string
	gates int
	// hasC says that the state has a C beside its H.
	hasC bool
	// separateBiases says that a gate stands between the two biases, so they cannot be summed.
	separateBiases bool
	// run computes one direction of one layer. input is the sequence's share of the gates, and
	// the result holds the state after every step.
	run func(input *tensor.Tensor, first State, w cellWeights) State
}

// cellWeights are the recurrent half of a cell's weights. The bias and the projection may be nil.
type cellWeights struct{ weight, bias, projection *tensor.Tensor }

// cellParameters are those of one direction of one layer.
type cellParameters struct{ weightIH, weightHH, biasIH, biasHH, weightHR *grad.Parameter }

// scan returns the state after every step of x.
func (c cell) scan(x *tensor.Tensor, first State, p cellParameters) State {
	bias := p.biasIH.ValueFor(x)
	w := cellWeights{p.weightHH.ValueFor(x), p.biasHH.ValueFor(x), p.weightHR.ValueFor(x)}
	if bias != nil && !c.separateBiases {
		bias, w.bias = bias.MarkedLike(x).Add(w.bias), nil
	}
	return c.run(p.weightIH.Linear(x, bias), first, w)
}

// stack is all that RNN, GRU and LSTM have in common: everything but the cell.
type stack struct {
	module.Base
	// Weights has PyTorch's keys, from weight_ih_l0 to bias_hh_l1_reverse.
	Weights map[string]*grad.Parameter `nn:",inline"`

	cell                           cell
	in, hidden, layers, directions int
	projection                     int // 0 for none
	batchFirst                     bool
	dropout                        float64
	stream                         *tensor.Generator
}

// build fills in r from the options that all recurrent layers take, and any more.
func (r *stack) build(c cell, in, hidden int, options []Option, more ...kit.Accepted) {
	constructor := "New" + c.name
	r.cell, r.in, r.hidden, r.layers, r.directions = c, in, hidden, 1, 1
	var b kit.Builder
	var bothWays bool
	b.Read(constructor, options, slices.Concat(more...), layerCount.Into(&r.layers),
		bidirectional.Into(&bothWays), kit.BatchFirst.Into(&r.batchFirst),
		kit.WithDropout.Into(&r.dropout), b.AcceptWeightAndBias())
	kit.NeedPositive(constructor, in, hidden)
	kit.Need(r.dropout == 0 || r.layers > 1, constructor,
		"dropout acts between layers, and there is only one")
	kit.Need(r.projection < hidden, constructor,
		"the projection to %d must be narrower than the hidden size %d", r.projection, hidden)
	if bothWays {
		r.directions = 2
	}
	r.Weights = map[string]*grad.Parameter{}
	init, rows := kit.DefaultInit(hidden), c.gates*hidden
	for layer := range r.layers {
		for direction := range r.directions {
			suffix := keySuffix(layer, direction)
			r.Weights["weight_ih"+suffix] = b.Weight(init, rows, in)
			r.Weights["weight_hh"+suffix] = b.Weight(init, rows, r.width())
			if !b.NoBias {
				r.Weights["bias_ih"+suffix] = b.Bias(init, rows)
				r.Weights["bias_hh"+suffix] = b.Bias(init, rows)
			}
			if r.projection > 0 {
				r.Weights["weight_hr"+suffix] = b.Weight(init, r.projection, hidden)
			}
		}
		in = r.width() * r.directions
	}
	if r.dropout > 0 {
		r.stream = b.Stream()
	}
}

// width is that of H.
func (r *stack) width() int { return cmp.Or(r.projection, r.hidden) }

func keySuffix(layer, direction int) string {
	if direction == 0 {
		return fmt.Sprintf("_l%d", layer)
	}
	return fmt.Sprintf("_l%d_reverse", layer)
}

// Forward maps x [length, batch, in] to [length, batch, directions·hidden], and s to
// the state after it. Without a batch dimension in x there is none in the state.
func (r *stack) Forward(x *tensor.Tensor, s State) (*tensor.Tensor, State) {
	if x.Rank() != 2 {
		return r.ForwardPadded(x, nil, s)
	}
	x = r.Received(x)
	batchDim := 1
	if r.batchFirst {
		batchDim = 0
	}
	s = s.each(func(t *tensor.Tensor) *tensor.Tensor { return t.Unsqueeze(1) })
	y, s := r.run(x.Unsqueeze(batchDim), nil, s)
	s = s.each(func(t *tensor.Tensor) *tensor.Tensor { return t.Squeeze(1) })
	return r.Observed(y.Squeeze(batchDim)), s
}

// ForwardPadded is Forward for a batch in which sequence i has only lengths[i] steps.
// Padding affects nothing, its outputs are zero, and the state is that after each
// sequence's own last step. Nil lengths mean no padding.
func (r *stack) ForwardPadded(x *tensor.Tensor, lengths []int, s State) (*tensor.Tensor, State) {
	y, s := r.run(r.Received(x), lengths, s)
	return r.Observed(y), s
}

func (r *stack) run(x *tensor.Tensor, lengths []int, s State) (*tensor.Tensor, State) {
	if x.Rank() != 3 || x.Size(2) != r.in {
		kit.Fail(r.cell.name, x, "needs a batch of sequences with %d features", r.in)
	}
	if r.batchFirst {
		x = x.Transpose(0, 1)
	}
	pad, first := newPadding(r.cell.name, x, lengths), r.firstState(x, s)
	x = pad.zeroed(x)
	var hs, cs []*tensor.Tensor
	for layer := range r.layers {
		if layer > 0 && r.TrainingFor(x) {
			x = x.Dropout(r.dropout, r.stream)
		}
		outputs := make([]*tensor.Tensor, r.directions)
		for direction := range outputs {
			own := first.each(func(t *tensor.Tensor) *tensor.Tensor { return t.At(len(hs)) })
			all := r.scan(pad.inDirection(direction, x), own, keySuffix(layer, direction))
			outputs[direction], hs = pad.inDirection(direction, all.H), append(hs, pad.last(all.H))
			if all.C != nil {
				cs = append(cs, pad.last(all.C))
			}
		}
		x = outputs[0]
		if r.directions > 1 {
			x = tensor.Cat(2, outputs...)
		}
		x = pad.zeroed(x)
	}
	s = State{H: tensor.Stack(0, hs...)}
	if cs != nil {
		s.C = tensor.Stack(0, cs...)
	}
	if r.batchFirst {
		x = x.Transpose(0, 1)
	}
	return x, s
}

func (r *stack) firstState(x *tensor.Tensor, s State) State {
	count, batch := r.layers*r.directions, x.Size(1)
	first := State{H: stateOrZeros(r.cell.name, s.H, x, []int{count, batch, r.width()})}
	if r.cell.hasC {
		first.C = stateOrZeros(r.cell.name, s.C, x, []int{count, batch, r.hidden})
	} else if s.H == nil && s.C != nil {
		kit.Fail(r.cell.name, s.C, "has no cell, so it would ignore this state; give it as H")
	}
	return first
}

func stateOrZeros(kind string, given, x *tensor.Tensor, shape []int) *tensor.Tensor {
	if given == nil {
		return x.Factory().Zeros(shape...)
	}
	if !slices.Equal(given.Shape(), shape) {
		kit.Fail(kind, given, "needs a state of shape %v", shape)
	}
	return given
}

func (r *stack) scan(x *tensor.Tensor, first State, suffix string) State {
	named := func(name string) *grad.Parameter { return r.Weights[name+suffix] }
	return r.cell.scan(x, first, cellParameters{
		weightIH: named("weight_ih"), weightHH: named("weight_hh"), weightHR: named("weight_hr"),
		biasIH: named("bias_ih"), biasHH: named("bias_hh"),
	})
}
