package dist

import (
	"cmp"
	"testing"

	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

func adaptedLinear(seed int, encoding tensor.Encoding) (*nnlayers.Linear, error) {
	f := tensor.Factory{Generator: tensor.NewGenerator(uint64(seed))}
	model := nnlayers.NewLinear(32, 3, nnlayers.WithFactory(f))
	_, err := module.Quantize(model, encoding)
	return model, cmp.Or(err, nnlayers.AddLoRA(model, 2, []string{"weight"}))
}

func TestAdaptersTrainOnTheFirstRanksQuantizedWeights(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		first, firstErr := adaptedLinear(0, tensor.Q4_0)
		model, err := adaptedLinear(w.Rank(), tensor.Q4_0)
		if err := cmp.Or(firstErr, err); err != nil {
			return err
		}
		replica, err := w.Replicate(model)
		if err != nil {
			return err
		}
		defer replica.Close()
		sgd, x := optim.NewSGD(model, 0.1), tensor.Full(float64(w.Rank()), 2, 32)
		for range 2 {
			sgd.ZeroGrad()
			if err := cmp.Or(replica.Backward(model.Forward(x).Mean(), 2), sgd.Step()); err != nil {
				return err
			}
		}
		want := first.Weight.Stored().Dequantize()
		return near("the base", model.Weight.Stored().Dequantize(), want, 0)
	})
}

func TestRanksNeedTheSameEncodings(t *testing.T) {
	onRanks(t, "as q8_0", func(w *World) error {
		model, err := adaptedLinear(0, []tensor.Encoding{tensor.Q4_0, tensor.Q8_0}[min(w.Rank(), 1)])
		if err == nil {
			_, err = w.Replicate(model)
		}
		return err
	})
}
