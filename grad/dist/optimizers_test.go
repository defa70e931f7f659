package dist

import (
	"cmp"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/tensor"
)

// restoredAdam has the state of a run that took one step on inputs of the given size.
func restoredAdam(t *testing.T, model *net, input float64) *optim.Optimizer {
	earlier := newNet(0, tensor.Factory{})
	saved, restored := optim.NewAdam(earlier, 0.1), optim.NewAdam(model, 0.1)
	err1 := grad.Backward(earlier.loss(tensor.Full(input, 1, 4), 0, 1))
	err2 := saved.Step()
	dict, err3 := saved.StateDict()
	if err := cmp.Or(err1, err2, err3, restored.LoadStateDict(dict)); err != nil {
		t.Error(err)
	}
	return restored
}

func TestOptimizersThatDifferChangeNothing(t *testing.T) {
	type build func(*net) *optim.Optimizer
	adam := func(rate float64, opts ...optim.Option) build {
		return func(n *net) *optim.Optimizer { return optim.NewAdam(n, rate, opts...) }
	}
	restored := func(input float64) build {
		return func(n *net) *optim.Optimizer { return restoredAdam(t, n, input) }
	}
	sgd := func(n *net) *optim.Optimizer { return optim.NewSGD(n, 0.1) }
	for phrase, builds := range inOrder(map[string][2]build{
		`rank 0 has "in" at step 1`: {restored(1), adam(0.1)},
		`other state for "in"`:      {restored(1), restored(0.1)},
		"at rate 0.1000001":         {adam(0.1), adam(0.1000001)},
		"WeightDecay:0.5":           {adam(0.1), adam(0.1, optim.WeightDecay(0.5))},
		"under SGD":                 {adam(0.1), sgd},
		"":                          {restored(1), restored(1)},
	}) {
		onRanks(t, phrase, func(w *World) error {
			model := newNet(0, tensor.Factory{})
			optimizer, before := builds[min(w.Rank(), 1)](model), model.In.Stored().Detach().Clone()
			replica, err := w.Replicate(model)
			if err != nil {
				return err
			}
			err = cmp.Or(replica.Backward(model.loss(tensor.Ones(1, 4), 0, 1), 1), optimizer.Step())
			if moved := near("in", model.In.Stored(), before, 0) != nil; moved != (phrase == "") {
				t.Errorf("%q: moved is %v on rank %d", phrase, moved, w.Rank())
			}
			return err
		})
	}
}

func TestStepOnOneRankNeedsAClosedReplica(t *testing.T) {
	for _, phrase := range []string{"out of step", ""} {
		onRanks(t, phrase, func(w *World) error {
			model := newNet(0, tensor.Factory{})
			replica, err := w.Replicate(model)
			if err != nil {
				return err
			}
			if err := replica.Backward(model.loss(tensor.Ones(1, 4), 0, 1), 1); err != nil || w.Rank() > 0 {
				return err
			}
			if phrase == "" {
				replica.Close()
			}
			return optim.NewSGD(model, 0.1).Step()
		})
	}
}
