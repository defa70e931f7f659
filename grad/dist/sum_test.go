package dist

import (
	"cmp"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

func twoNorms() (*nnlayers.Sequential, tensor.Factory) {
	f := tensor.Factory{DType: tensor.Float64, Generator: tensor.NewGenerator(1)}
	with, plain := nnlayers.WithFactory(f), nnlayers.NoBias()
	return nnlayers.NewSequential(
		nnlayers.NewConv1d(2, 3, 1, with, plain), nnlayers.NewBatchNorm1d(3, with), nnlayers.NewTanh(),
		nnlayers.NewConv1d(3, 2, 1, with, plain), nnlayers.NewBatchNorm1d(2, with),
	), f
}

// Rank r has r·r examples: none on the first, and shares of different weight on the others.
func TestSyncBatchNormEqualsOneLargeBatch(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		first, total := 0, 0
		for rank := range w.Size() {
			if rank == w.Rank() {
				first = total
			}
			total += rank * rank
		}
		whole, f := twoNorms()
		x, target := f.Randn(total, 2, 4), f.Randn(total, 2, 4)
		if err := grad.Backward(whole.Forward(x).MSELoss(target)); err != nil {
			return err
		}

		model, _ := twoNorms()
		nnlayers.SyncBatchNorms(model, w)
		model = module.Clone(model)
		replica, err := w.Replicate(model)
		if err != nil {
			return err
		}
		defer replica.Close()
		count := w.Rank() * w.Rank()
		loss := model.Forward(x.Narrow(0, first, count)).MSELoss(target.Narrow(0, first, count))
		if err := replica.Backward(loss, count); err != nil {
			return err
		}
		for key, p := range module.Parameters(model) {
			want, missing := module.Lookup[*grad.Parameter](whole, key)
			err = cmp.Or(err, missing, near(key, p.Grad(), want.Grad(), 1e-10))
		}
		got, failed := state.Snapshot(model)
		want, alsoFailed := state.Snapshot(whole)
		for key := range want {
			err = cmp.Or(err, near(key, got[key].To(tensor.Float64), want[key].To(tensor.Float64), 1e-10))
		}
		return cmp.Or(err, failed, alsoFailed)
	})
}

func TestALossThatSkipsASumFailsOnAllRanks(t *testing.T) {
	onRanks(t, "different calls of Sum", func(w *World) error {
		model, f := twoNorms()
		nnlayers.SyncBatchNorms(model, w)
		replica, err := w.Replicate(model)
		if err != nil {
			return err
		}
		defer replica.Close()
		x := f.Randn(2, 2, 4)
		loss := model.Forward(x).Square().Mean()
		if w.Rank() == 1 {
			loss = model.Layers[0].Forward(x).Mean()
		}
		return replica.Backward(loss, 2)
	})
}
