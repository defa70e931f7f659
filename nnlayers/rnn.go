package nnlayers

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/tensor"
)

// LSTM is a stack of long short-term memory layers. It is a module whose field
//
//	Weights map[string]*grad.Parameter
//
// has PyTorch's keys, from "weight_ih_l0" to "bias_hh_l1_reverse".
type LSTM struct{ stack }

// NewLSTM returns an LSTM whose weights and biases start evenly within ±1/√hidden.
// Options: [Layers], [Bidirectional], [BatchFirst], [WithDropout], [NoBias],
// [WeightInit], [BiasInit], [Projection].
func NewLSTM(in, hidden int, options ...Option) *LSTM {
	l := &LSTM{}
	l.build(lstmCell("LSTM"), in, hidden, options, projection.Into(&l.projection))
	return module.Register(l)
}

var projection = kit.NewSetting[int]("Projection")

// Projection narrows an LSTM's output, and the H of its state, to size by a further weight:
// PyTorch's proj_size.
func Projection(size int) Option {
	kit.NeedPositive("Projection", size)
	return projection.Option(size)
}

func lstmCell(name string) cell { return cell{name: name, gates: 4, hasC: true, run: runLSTM} }

func runLSTM(input *tensor.Tensor, first State, w cellWeights) State {
	if w.projection != nil {
		return runProjectedLSTM(input, first, w)
	}
	hs, cs := input.LSTM(first.H, first.C, w.weight)
	return State{H: hs, C: cs}
}

// runProjectedLSTM keeps the cell in float32, since 16-bit rounding would build up in it.
func runProjectedLSTM(input *tensor.Tensor, first State, w cellWeights) State {
	c, cs := widened(first.C), []*tensor.Tensor{}
	hs := unrolled(input, first.H, func(x, h *tensor.Tensor) *tensor.Tensor {
		gates := widened(x).Add(h.Linear(w.weight, nil)).Chunk(1, 4)
		in, forget, candidate, out := gates[0], gates[1], gates[2], gates[3]
		c = forget.Sigmoid().Mul(c).Add(in.Sigmoid().Mul(candidate.Tanh()))
		cs = append(cs, c)
		return out.Sigmoid().Mul(c.Tanh()).To(x.DType()).Linear(w.projection, nil)
	})
	return State{H: hs, C: tensor.Stack(0, cs...).To(first.C.DType())}
}

// GRU is a stack of gated recurrent units. It is a module with Weights, as [LSTM] is.
type GRU struct{ stack }

// NewGRU returns a GRU. It starts as [NewLSTM] does, and takes its options but Projection.
func NewGRU(in, hidden int, options ...Option) *GRU {
	l := &GRU{}
	l.build(gruCell("GRU"), in, hidden, options)
	return module.Register(l)
}

func gruCell(name string) cell {
	return cell{name: name, gates: 3, separateBiases: true, run: runGRU}
}

func runGRU(input *tensor.Tensor, first State, w cellWeights) State {
	hs := unrolled(input, first.H, func(x, h *tensor.Tensor) *tensor.Tensor {
		xReset, xUpdate, xNew := thirds(x, 1)
		hReset, hUpdate, hNew := thirds(h.Linear(w.weight, w.bias), 1)
		reset, update := xReset.Add(hReset).Sigmoid(), xUpdate.Add(hUpdate).Sigmoid()
		return xNew.Add(reset.Mul(hNew)).Tanh().Lerp(h, update)
	})
	return State{H: grad.TraceAs("GRU", hs, input, first.H, w.weight, w.bias)}
}

// RNN is a stack of Elman layers. It is a module with Weights, as [LSTM] is.
type RNN struct{ stack }

// NewRNN returns an RNN with tanh. It starts, and takes options, as [NewGRU] does,
// and also takes [RecurrentReLU].
func NewRNN(in, hidden int, options ...Option) *RNN {
	var relu bool
	l := &RNN{}
	l.build(elmanCell("RNN", &relu), in, hidden, options, recurrentReLU.Into(&relu))
	return module.Register(l)
}

// elmanCell reads relu when it runs, which is after the options are read.
func elmanCell(name string, relu *bool) cell {
	run := func(input *tensor.Tensor, first State, w cellWeights) State {
		op, activate := "RNNTanh", (*tensor.Tensor).Tanh
		if *relu {
			op, activate = "RNNReLU", (*tensor.Tensor).ReLU
		}
		hs := unrolled(input, first.H, func(x, h *tensor.Tensor) *tensor.Tensor {
			return activate(x.Add(h.Linear(w.weight, nil)))
		})
		return State{H: grad.TraceAs(op, hs, input, first.H, w.weight, nil)}
	}
	return cell{name: name, gates: 1, run: run}
}

var recurrentReLU = kit.NewSetting[bool]("RecurrentReLU")

// RecurrentReLU gives an RNN ReLU in place of tanh.
func RecurrentReLU() Option { return recurrentReLU.Option(true) }

// thirds returns three views that split x evenly along dim.
func thirds(x *tensor.Tensor, dim int) (first, second, third *tensor.Tensor) {
	parts := x.Chunk(dim, 3)
	return parts[0], parts[1], parts[2]
}

// unrolled returns the states that step makes of h, one for each time step of input.
func unrolled(
	input, h *tensor.Tensor, step func(x, h *tensor.Tensor) *tensor.Tensor,
) *tensor.Tensor {
	states := input.Unbind(0)
	h = h.MarkedLike(input)
	for i, x := range states {
		h = step(x, h)
		states[i] = h
	}
	return tensor.Stack(0, states...)
}
