package awdlstm_test

import (
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/awdlstm"
	"github.com/strut/strut/tensor"
)

func small(c awdlstm.Config) *awdlstm.Model {
	tensor.Seed(1)
	c.Embed, c.Hidden, c.Layers = 4, 6, 2
	return awdlstm.New(c)
}

func TestTextInPiecesEqualsOnePass(t *testing.T) {
	for _, config := range []awdlstm.Config{awdlstm.LSTMConfig(9), awdlstm.QRNNConfig(9)} {
		model := small(config)
		module.Eval(model)
		text := tensor.RandInt(9, 6, 2)
		first := model.Forward(text.Slice(0, 0, 2), nil)
		pieces := tensor.Cat(0, first.Logits, model.Forward(text.Slice(0, 2, 6), first.States).Logits)
		if gap := pieces.Sub(model.Forward(text, nil).Logits).Abs().Amax().Item(); !(gap < 1e-6) {
			t.Errorf("QRNN %v: off by %v", config.QRNN, gap)
		}
	}
}

func TestCheckpointLeavesGradientsAsTheyAre(t *testing.T) {
	for _, config := range []awdlstm.Config{awdlstm.LSTMConfig(9), awdlstm.QRNNConfig(9)} {
		gradients := func(checkpointed bool) *tensor.Tensor {
			model := small(config)
			forward := func(in ...*tensor.Tensor) *tensor.Tensor {
				result := model.Forward(in[0], nil)
				return result.Logits.Square().Sum().Add(result.Penalty)
			}
			if err := grad.Scope(func(in ...*tensor.Tensor) error {
				if checkpointed {
					return grad.Backward(grad.Checkpoint(forward, in...))
				}
				return grad.Backward(forward(in...))
			}, tensor.RandInt(9, 5, 2)); err != nil {
				t.Fatal(err)
			}
			var all []*tensor.Tensor
			for _, p := range module.Parameters(model) {
				all = append(all, p.Grad().Reshape(-1))
			}
			return tensor.Cat(0, all...)
		}
		if gap := gradients(true).Sub(gradients(false)).Abs().Amax().Item(); gap != 0 {
			t.Errorf("QRNN %v: off by %v", config.QRNN, gap)
		}
	}
}

func TestRefusesAWrongNumberOfLayersOrStates(t *testing.T) {
	if tensor.Try(func() { awdlstm.New(awdlstm.Config{Vocab: 9, Embed: 4}) }) == nil {
		t.Error("a model without layers was built")
	}
	if tensor.Try(func() { small(awdlstm.LSTMConfig(9)).Forward(tensor.RandInt(9, 2, 2), make([]nnlayers.State, 1)) }) == nil {
		t.Error("the second layer started anew in silence")
	}
}
