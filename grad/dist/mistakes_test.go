package dist

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// inOrder ranges over cases alike in every process.
func inOrder[V any](cases map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(cases)) {
			if !yield(key, cases[key]) {
				return
			}
		}
	}
}

func TestModelsThatDifferAreNamedByKey(t *testing.T) {
	for phrase, change := range inOrder(map[string]func(*net){
		`rank 1 has parameter "unused" (float32[3] on cpu)`: func(n *net) {
			n.Unused = grad.NewParameter(tensor.Ones(3))
		},
		`rank 1 has buffer "seen" (float64[3] on cpu)`: func(n *net) {
			n.Seen = n.Seen.To(tensor.Float64)
		},
		`rank 1 has frozen parameter "rare"`: func(n *net) {
			n.Rare.SetTrainable(false)
			n.Unused.SetTrainable(false)
		},
		`rank 0 has parameter "in" tied to ["tied"]`: func(n *net) {
			n.Tied = grad.NewParameter(tensor.Ones(4, 4))
		},
	}) {
		onRanks(t, phrase, func(w *World) error {
			model := newNet(0, tensor.Factory{})
			if w.Rank() == 1 {
				change(model)
			}
			_, err := w.Replicate(model)
			return err
		})
	}
	onRanks(t, `rank 0 has nothing more where rank 1 has parameter "weights.0"`, func(w *World) error {
		model := &stack{}
		for range w.Rank() {
			model.Weights = append(model.Weights, grad.NewParameter(tensor.Ones(1)))
		}
		_, err := w.Replicate(model)
		return err
	})
}

func TestOneRanksMistakeFailsAll(t *testing.T) {
	x := tensor.Ones(1, 4)
	step := func(n *net, r *Replica) error { return r.Backward(n.loss(x, 0, 1), 1) }
	for phrase, mistake := range inOrder(map[string]func(*net, *Replica) error{
		"out of step": func(*net, *Replica) error { return nil },
		"at Any": func(_ *net, r *Replica) error {
			_, err := r.world.Any(true)
			return err
		},
		"the disk is full": func(*net, *Replica) error { return errors.New("the disk is full") },
		"no mean of -1": func(n *net, r *Replica) error {
			return r.Backward(n.loss(x, 0, 1), -1)
		},
		"the loss is nil":   func(_ *net, r *Replica) error { return r.Backward(nil, 1) },
		"needs no gradient": func(_ *net, r *Replica) error { return r.Backward(tensor.Ones(), 1) },
		"is replicated":     func(n *net, _ *Replica) error { return grad.Backward(n.loss(x, 0, 1)) },
		"with a history": func(n *net, r *Replica) error {
			return r.Backward(n.loss(x, 0, 1), 1, grad.CreateGraph())
		},
		"already belongs": func(n *net, _ *Replica) error {
			_, err := new(World).Replicate(n)
			return err
		},
		"replica is closed": func(n *net, r *Replica) error { r.Close(); return step(n, r) },
		"outside the replicated model": func(n *net, r *Replica) error {
			return r.Backward(n.loss(x, 0, 1).Mul(grad.NewParameter(tensor.Ones()).Value()), 1)
		},
		`changed at "rare"`: func(n *net, r *Replica) error {
			n.Rare = grad.NewParameter(tensor.Ones())
			return step(n, r)
		},
		`rank 1 has parameter "frozen"`: func(n *net, r *Replica) error {
			n.Frozen.SetTrainable(true)
			return step(n, r)
		},
		`drifted apart: "turned"`: func(n *net, r *Replica) error {
			n.Turned.Stored().Detach().MulScalarInPlace(1.001)
			return step(n, r)
		},
		"dropped between Accumulate and Backward": func(n *net, r *Replica) error {
			err := r.Accumulate(n.loss(x, 0, 1), 1)
			module.ZeroGrad(n)
			return cmp.Or(err, step(n, r))
		},
	}) {
		onRanks(t, phrase, func(w *World) error {
			model := newNet(0, tensor.Factory{})
			replica, err := w.Replicate(model)
			if err != nil {
				return err
			}
			if w.Rank() == 1 {
				return mistake(model, replica)
			}
			if err = step(model, replica); model.In.Grad() != nil {
				return errors.New("a gradient outlived a failed step")
			}
			return err
		})
	}
}

func TestAModelThatAllRanksChangeAlikeTrainsOn(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		model, other, x := newNet(0, tensor.Factory{}), grad.NewParameter(tensor.Ones()), tensor.Ones(1, 4)
		replica, err := w.Replicate(model)
		if err != nil {
			return err
		}
		if err := expect(replica.Backward(nil, 0), "0 on every rank"); err != nil {
			return err
		}
		model.Frozen.SetTrainable(true)
		if err := replica.Backward(model.loss(x, 0, 1).Mul(other.Value()), 1, grad.Only(model.Frozen)); err != nil {
			return err
		}
		if model.Frozen.Grad() == nil || model.In.Grad() != nil {
			return errors.New("the gradients do not follow grad.Only")
		}
		replica.Close()
		return grad.Backward(model.loss(x, 0, 1))
	})
}

func TestSmallCollectives(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		value, ran := float64(w.Rank()), false
		if w.Rank() == 0 {
			value = math.NaN()
		}
		mean, err1 := w.Mean(value, w.Rank())
		some, err2 := w.Any(w.Rank() == 1)
		none, err3 := w.Any(false)
		all, err4 := w.Gather(tensor.Ones(w.Rank(), 50))
		err5 := expect(w.OnFirst(func() error { ran = true; return errors.New("no room") }),
			"no room")
		if err := cmp.Or(err1, err2, err3, err4, err5); err != nil {
			return err
		}
		if math.Abs(mean-float64(2*w.Size()-1)/3) > 1e-12 || !some ||
			none || ran != (w.Rank() == 0) || w.LocalRank() != w.Rank() ||
			all[0].Numel() != 0 || !slices.Equal(all[1].Shape(), []int{1, 50}) ||
			all[1].Sum().Item() != 50 {
			return fmt.Errorf("got %v %v %v %v %v %v", mean, some, none, ran, w.LocalRank(), all)
		}
		return nil
	})
}

// Under mpirun this shows that Go's signal handlers outlive the start of MPI.
func TestNilDereferenceCanBeRecovered(t *testing.T) {
	if !recoversFrom(nil) {
		t.Error("there was no panic")
	}
}

func recoversFrom(p *int) (recovered bool) {
	defer func() { recovered = recover() != nil }()
	*p = 1
	return false
}
