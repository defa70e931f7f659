package nnlayers

import (
	"fmt"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// State is what a recurrent layer carries from one call to the next. It is a value,
// not part of the layer, and the zero State starts a sequence.
type State struct {
	// H is the output of an RNN, GRU or LSTM, and C the cell of an LSTM or QRNN.
	// Both are [layers·directions, batch, hidden].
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

// Layers stacks count recurrent layers. [WithDropout] acts between them.
func Layers(count int) Option {
	needPositive("Layers", count)
	return Option{"Layers", func(s *settings) { s.layers = count }}
}

// Bidirectional adds a pass from the end of the sequence to each recurrent layer,
// which doubles the width of its output.
func Bidirectional() Option { return Option{"Bidirectional", func(s *settings) { s.directions = 2 }} }

// A cell runs one direction of one layer. input is the sequence's share of the gates,
// and the result holds the state after every step.
type cell func(input *tensor.Tensor, first State, w cellWeights) State

// cellWeights are the recurrent half of a cell's weights. bias may be nil.
type cellWeights struct{ weight, bias *tensor.Tensor }

// stack is all that RNN, GRU and LSTM have in common: everything but the cell.
type stack struct {
	module.Base
	// Weights has PyTorch's keys, from weight_ih_l0 to bias_hh_l1_reverse.
	Weights map[string]*grad.Parameter `nn:",inline"`

	kind                           string
	cell                           cell
	in, hidden, layers, directions int
	batchFirst                     bool
	dropout                        float64
	stream                         *tensor.Generator
}

func recurrentSettings(constructor string, options []Option, accepted ...string) settings {
	return settings{layers: 1, directions: 1}.withStorage(constructor, options,
		append(accepted, "Layers", "Bidirectional", "BatchFirst", "WithDropout", "NoBias", "WeightInit", "BiasInit")...)
}

func (r *stack) build(kind string, c cell, in, hidden, gates int, s settings) {
	needPositive("New"+kind, in, hidden)
	need(s.dropout == 0 || s.layers > 1, "New"+kind, "dropout acts between layers, and there is only one")
	r.kind, r.cell, r.in, r.hidden, r.layers, r.directions = kind, c, in, hidden, s.layers, s.directions
	r.batchFirst, r.dropout, r.Weights = s.batchFirst, s.dropout, map[string]*grad.Parameter{}
	for layer := range r.layers {
		for direction := range r.directions {
			name, init := keySuffix(layer, direction), uniformOverRoot(hidden)
			r.Weights["weight_ih"+name] = s.weight(init, gates*hidden, in)
			r.Weights["weight_hh"+name] = s.weight(init, gates*hidden, hidden)
			if !s.noBias {
				r.Weights["bias_ih"+name], r.Weights["bias_hh"+name] = s.bias(init, gates*hidden), s.bias(init, gates*hidden)
			}
		}
		in = hidden * r.directions
	}
	if r.dropout > 0 {
		r.stream = s.stream()
	}
}

func keySuffix(layer, direction int) string {
	return fmt.Sprintf("_l%d%s", layer, []string{"", "_reverse"}[direction])
}

// Forward maps x [length, batch, in] to [length, batch, directions·hidden], and s to
// the state after it. Without a batch dimension in x there is none in the state.
func (r *stack) Forward(x *tensor.Tensor, s State) (*tensor.Tensor, State) {
	if x.Rank() != 2 {
		return r.ForwardPadded(x, nil, s)
	}
	batchDim := 1
	if r.batchFirst {
		batchDim = 0
	}
	y, s := r.run(x.Unsqueeze(batchDim), nil, s.each(func(t *tensor.Tensor) *tensor.Tensor { return t.Unsqueeze(1) }))
	return r.Observed(y.Squeeze(batchDim)), s.each(func(t *tensor.Tensor) *tensor.Tensor { return t.Squeeze(1) })
}

// ForwardPadded is Forward for a batch in which sequence i has only lengths[i] steps.
// Padding affects nothing, its outputs are zero, and the state is that after each
// sequence's own last step. Nil lengths mean no padding.
func (r *stack) ForwardPadded(x *tensor.Tensor, lengths []int, s State) (*tensor.Tensor, State) {
	y, s := r.run(x, lengths, s)
	return r.Observed(y), s
}

func (r *stack) run(x *tensor.Tensor, lengths []int, s State) (*tensor.Tensor, State) {
	if x.Rank() != 3 || x.Size(2) != r.in {
		fail(r.kind, x, "needs a batch of sequences with %d features", r.in)
	}
	if r.batchFirst {
		x = x.Transpose(0, 1)
	}
	pad, first := newPadding(r.kind, x, lengths), r.firstState(x, s)
	x = pad.cleared(x)
	var hs, cs []*tensor.Tensor
	for layer := range r.layers {
		if layer > 0 && r.TrainingFor(x) {
			x = x.Dropout(r.dropout, r.stream)
		}
		outputs := make([]*tensor.Tensor, r.directions)
		for direction := range outputs {
			own := first.each(func(t *tensor.Tensor) *tensor.Tensor { return t.At(len(hs)) })
			all := r.scan(pad.facing(direction, x), own, keySuffix(layer, direction))
			outputs[direction], hs = pad.facing(direction, all.H), append(hs, pad.last(all.H))
			if all.C != nil {
				cs = append(cs, pad.last(all.C))
			}
		}
		if x = outputs[0]; r.directions > 1 {
			x = tensor.Cat(2, outputs...)
		}
		x = pad.cleared(x)
	}
	if s = (State{H: tensor.Stack(0, hs...)}); cs != nil {
		s.C = tensor.Stack(0, cs...)
	}
	if r.batchFirst {
		x = x.Transpose(0, 1)
	}
	return x, s
}

func (r *stack) firstState(x *tensor.Tensor, s State) State {
	shape := []int{r.layers * r.directions, x.Size(1), r.hidden}
	first := State{H: stateOrZeros(r.kind, s.H, x, shape)}
	if r.kind == "LSTM" {
		first.C = stateOrZeros(r.kind, s.C, x, shape)
	} else if s.H == nil && s.C != nil {
		fail(r.kind, s.C, "has no cell, so it would ignore this state; give it as H")
	}
	return first
}

func stateOrZeros(kind string, given, x *tensor.Tensor, shape []int) *tensor.Tensor {
	if given == nil {
		return x.Factory().Zeros(shape...)
	}
	if !slices.Equal(given.Shape(), shape) {
		fail(kind, given, "needs a state of shape %v", shape)
	}
	return given
}

func (r *stack) scan(x *tensor.Tensor, first State, name string) State {
	bias := r.Weights["bias_ih"+name].ValueFor(x)
	w := cellWeights{r.Weights["weight_hh"+name].ValueFor(x), r.Weights["bias_hh"+name].ValueFor(x)}
	if bias != nil && r.kind != "GRU" { // only a GRU puts a gate between the two biases
		bias, w.bias = bias.MarkedLike(x).Add(w.bias), nil
	}
	return r.cell(r.Weights["weight_ih"+name].Linear(x, bias), first, w)
}
