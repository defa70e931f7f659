package nnlayers_test

import (
	"errors"
	"math"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

func wantSameSequence(t *testing.T, what string, got, want *tensor.Tensor) {
	t.Helper()
	if gap := got.Sub(want).Abs().Amax().Item(); !(gap < 1e-5) || got.Numel() != want.Numel() {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestPaddedSequencesEqualEachAlone(t *testing.T) {
	tensor.Seed(1)
	type padded interface {
		nnlayers.Recurrent
		ForwardPadded(*tensor.Tensor, []int, nnlayers.State) (*tensor.Tensor, nnlayers.State)
	}
	options := []nnlayers.Option{nnlayers.Layers(2), nnlayers.Bidirectional(),
		nnlayers.BatchFirst()}
	for _, layer := range []padded{nnlayers.NewLSTM(3, 4, options...),
		nnlayers.NewGRU(3, 4, options...), nnlayers.NewRNN(3, 4, options...)} {
		x, lengths := tensor.Randn(3, 5, 3), []int{2, 5, 1}
		for i, n := range lengths {
			x.At(i).Slice(0, n, tensor.End).Fill(math.NaN())
		}
		y, state := layer.ForwardPadded(x, lengths, nnlayers.State{})
		for i, n := range lengths {
			alone, last := layer.Forward(x.At(i).Slice(0, 0, n), nnlayers.State{})
			wantSameSequence(t, "the output", y.At(i), tensor.Cat(0, alone, tensor.Zeros(5-n, 8)))
			wantSameSequence(t, "the state", state.H.Select(1, i), last.H)
		}
		if err := grad.Backward(y.Sum()); err != nil {
			t.Fatal(err)
		}
		for key, p := range module.Parameters(layer) {
			if p.Grad().IsNaN().Any().Item() != 0 {
				t.Errorf("the padding reached the gradient of %s", key)
			}
		}
	}
}

func TestSequenceInPiecesEqualsOnePass(t *testing.T) {
	tensor.Seed(2)
	for _, layer := range []nnlayers.Recurrent{nnlayers.NewLSTM(3, 4), nnlayers.NewQRNN(3, 4, 1),
		nnlayers.NewQRNN(3, 4, 2)} {
		x := tensor.Randn(6, 2, 3)
		whole, _ := layer.Forward(x, nnlayers.State{})
		head, state := layer.Forward(x.Slice(0, 0, 2), nnlayers.State{})
		tail, _ := layer.Forward(x.Slice(0, 2, 6), state.Detach())
		wantSameSequence(t, "the output in pieces", tensor.Cat(0, head, tail), whole)
	}
}

func TestStateThatWouldBeIgnoredIsRefused(t *testing.T) {
	x, first := tensor.Ones(2, 1, 3), tensor.Ones(1, 1, 4)
	expect.Refused(t, "give it as C", func() {
		nnlayers.NewQRNN(3, 4, 1).Forward(x, nnlayers.State{H: first})
	})
	expect.Refused(t, "give it as H", func() {
		nnlayers.NewGRU(3, 4).Forward(x, nnlayers.State{C: first})
	})
}

func TestSequenceWithoutABatchIsObservedAsItIsReturned(t *testing.T) {
	layer := nnlayers.NewLSTM(3, 4)
	var y *tensor.Tensor
	outputs, err := module.Observe(layer, func() {
		y, _ = layer.Forward(tensor.Ones(2, 3), nnlayers.State{})
	}, "")
	if expect.NoError(t, err); outputs[""][0] != y {
		t.Errorf("observed %v", outputs)
	}
}

func TestQRNNFollowsItsEquations(t *testing.T) {
	q := nnlayers.NewQRNN(1, 1, 2, nnlayers.NoBias())
	if err := q.Linear.Weight.Set(tensor.FromSlice([]float32{1, 2, 0.5, 0, -1, 0}, 3,
		2)); err != nil {
		t.Fatal(err)
	}
	y, _ := q.Forward(tensor.FromSlice([]float32{0.3, -0.4}, 2, 1, 1), nnlayers.State{})
	sigmoid := func(v float64) float64 { return 1 / (1 + math.Exp(-v)) }
	first := sigmoid(0.15) * math.Tanh(0.3)
	second := sigmoid(-0.2)*math.Tanh(-0.4+0.6) + (1-sigmoid(-0.2))*first
	wantSameSequence(t, "the output", y,
		tensor.FromSlice([]float64{sigmoid(-0.3) * first, sigmoid(0.4) * second}, 2, 1, 1))
}

// float32 runs the fused cell, and float64 the composition.
func TestFusedLSTMHasTheDerivativesOfItsComposition(t *testing.T) {
	tensor.Seed(3)
	inputs := []*tensor.Tensor{tensor.Randn(9, 5, 44), tensor.Randn(5, 11), tensor.Randn(5, 11),
		tensor.Randn(44, 11).MulScalar(0.2)}
	derivatives := func(dtype tensor.DType) []*tensor.Tensor {
		var in []*tensor.Tensor
		for _, input := range inputs {
			in = append(in, input.To(dtype).Detach().RequireGrad())
		}
		hs, cs := in[0].LSTM(in[1], in[2], in[3])
		loss := []*tensor.Tensor{hs.Sin().Mean().Add(cs.Square().Mean())}
		first, err1 := grad.Of(loss, in, grad.Retain())
		recorded, err2 := grad.Of(loss, in, grad.CreateGraph())
		second, err3 := grad.Of([]*tensor.Tensor{recorded[3].Square().Sum()}, in)
		if err := errors.Join(err1, err2, err3); err != nil {
			t.Fatal(err)
		}
		return append(append(first, second...), hs, cs)
	}
	composed := derivatives(tensor.Float64)
	for i, fused := range derivatives(tensor.Float32) {
		wantSameSequence(t, "a derivative", fused, composed[i])
	}
}
