package dist

import (
	"cmp"
	"testing"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

type normed struct {
	module.Base
	Norm *nnlayers.BatchNorm
	Own  *tensor.Tensor `nn:"buffer,transient"`
}

func TestBuffersStayEqualToTheFirstRanks(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		model := module.Register(&normed{Norm: nnlayers.NewBatchNorm1d(1), Own: tensor.Zeros(1)})
		replica, err := w.Replicate(model)
		if err != nil {
			return err
		}
		defer replica.Close()
		rank := float64(w.Rank())
		model.Own.Fill(rank)
		for _, firstIsEmpty := range []bool{false, true} {
			var loss *tensor.Tensor
			count := 0
			if !firstIsEmpty || rank > 0 {
				loss, count = model.Norm.Forward(tensor.Full(10+rank, 2, 1)).Mean(), 2
			}
			if err := cmp.Or(replica.Backward(loss, count), near("the mean", model.Norm.RunningMean, tensor.Ones(1), 1e-6),
				near("the transient buffer", model.Own, tensor.Full(rank, 1), 0)); err != nil {
				return err
			}
		}
		model.Norm.RunningMean = tensor.Zeros(1 + w.Rank())
		return expect(replica.Backward(model.Norm.Weight.Value().Sum(), 1), "buffer,transient")
	})
}
