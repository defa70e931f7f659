package dist

import (
	"cmp"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/tensor"
)

// A medley has layers with fused kernels, a parametrization, and a head that is tied to its table.
type medley struct {
	module.Base
	GPT  *gpt2.Model
	LSTM *nnlayers.LSTM
	Conv *nnlayers.Conv1d
}

func (m *medley) Forward(ids *tensor.Tensor) *tensor.Tensor {
	y, _ := m.LSTM.Forward(m.GPT.Forward(ids), nnlayers.State{})
	return m.Conv.Forward(y)
}

func TestShardsOfRealLayers(t *testing.T) {
	original := &medley{
		GPT:  gpt2.New(gpt2.Config{Vocab: 7, Context: 3, Width: 4, Heads: 2, Layers: 2}),
		LSTM: nnlayers.NewLSTM(7, 4, nnlayers.BatchFirst()), Conv: nnlayers.NewConv1d(3, 2, 2),
	}
	if err := module.Parametrize(original, "conv.weight", nnlayers.NewWeightNorm(original.Conv.Weight)); err != nil {
		t.Fatal(err)
	}
	f := tensor.Factory{Generator: tensor.NewGenerator(1)} // the default one differs between ranks
	for _, p := range module.Parameters(original) {
		p.Stored().Detach().CopyFrom(f.Randn(p.Stored().Shape()...).MulScalar(0.5))
	}
	ids := f.Rand(6, 3).MulScalar(7).To(tensor.Int64)
	onRanks(t, "", func(w *World) error {
		sharded, alone := module.Clone(original), module.Clone(original)
		shards, err := w.Shard(sharded)
		if err != nil {
			return err
		}
		first, second := optim.NewSGD(sharded, 0.1), optim.NewSGD(alone, 0.1)
		own := ids.Slice(0, 6*w.Rank()/w.Size(), 6*(w.Rank()+1)/w.Size())
		for range 2 {
			err = cmp.Or(err, grad.Scope(func(in ...*tensor.Tensor) error {
				return shards.Backward(sharded.Forward(in[0]).Square().Mean(), own.Size(0))
			}, own), grad.Backward(alone.Forward(ids).Square().Mean()), stepBoth(1e-4, first, second))
		}
		return cmp.Or(err, near("the output", grad.Infer(sharded.Forward, own), grad.Infer(alone.Forward, own), 1e-4))
	})
}

// How often the backward pass gathers a recurrent layer's weights depends on the length.
func TestShardsOfSequencesThatDifferInLength(t *testing.T) {
	original := nnlayers.NewGRU(4, 5, nnlayers.Bidirectional())
	f := tensor.Factory{Generator: tensor.NewGenerator(1)}
	for _, p := range module.Parameters(original) {
		p.Stored().Detach().CopyFrom(f.Randn(p.Stored().Shape()...))
	}
	lossOf := func(model *nnlayers.GRU, rank int) *tensor.Tensor {
		y, _ := model.Forward(tensor.Ones(1+3*rank, 1, 4), nnlayers.State{})
		return y.Mean()
	}
	onRanks(t, "", func(w *World) error {
		sharded, alone := module.Clone(original), module.Clone(original)
		shards, err := w.Shard(sharded)
		for rank := range w.Size() {
			err = cmp.Or(err, grad.Backward(lossOf(alone, rank).DivScalar(float64(w.Size()))))
		}
		return cmp.Or(err, shards.Backward(lossOf(sharded, w.Rank()), 1),
			stepBoth(1e-4, optim.NewSGD(sharded, 1), optim.NewSGD(alone, 1)))
	})
}
