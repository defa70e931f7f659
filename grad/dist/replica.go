package dist

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/internal/ranks"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// A Replica keeps this rank's copy of a model equal to those of the others.
type Replica struct {
	world    *World
	model    module.Module
	members  []*member
	closed   bool
	sharded  bool // so the ranks' values differ
	steps    int
	finder   sourceFinder
	comparer ranks.Comparer
	equalAt  map[string]edition // each buffer as it was when all ranks last had the same

	batch
	arrived func(*member) // set while one of the replica's own passes runs
}

// A member is one parameter of a replica.
type member struct {
	module.Entry
	// earlier is the gradient from before this batch, which is already the same on all ranks.
	earlier *tensor.Tensor
	// left is the gradient as Accumulate left it.
	left *tensor.Tensor
	// pending says that the running pass may still add to the gradient.
	pending bool
}

func (m *member) leaf() *core.Leaf { return inner.Of(m.Tensor).Leaf() }

func (m *member) gradient() *tensor.Tensor { return inner.Public(inner.Of(m.Tensor).BorrowGrad()) }

// Replicate checks that all ranks have the same keys, ties, shapes, dtypes, encodings, kinds of
// device and frozen parameters, and copies rank 0's parameters and buffers to the others. It drops
// any gradients. Call it once the model is on its device and any checkpoint is restored.
// It is collective.
//
// Until the replica is closed, a plain grad.Backward that reaches the model fails, and the
// Step of an optimizer that holds its parameters is collective. From here on the other
// ranks' random streams, the default generator included, follow from rank 0's while
// differing from them.
func (w *World) Replicate(model module.Module) (*Replica, error) {
	r := &Replica{world: w, model: model}
	r.comparer = r.compareUpdates
	var description []byte
	entries, err := module.Entries(model)
	if err == nil {
		description = describe(entries, model)
	}
	for _, e := range entries {
		if e.Parameter == nil {
			continue
		}
		m := &member{Entry: e}
		if r.members = append(r.members, m); m.leaf().Accumulated != nil {
			err = cmp.Or(err, fmt.Errorf("dist: %q already belongs to a replica; "+
				"close that first", e.Keys[0]))
		}
	}
	if err := w.compareModels("Replicate", description, err); err != nil {
		return nil, err
	}
	if w.comm != nil {
		if err := w.copyFirst(entries, model); err != nil {
			return nil, err
		}
		r.noteEqual(savedBuffers(entries))
	}
	for _, m := range r.members {
		m.Parameter.ZeroGrad()
		m.leaf().Accumulated = func() { r.take(m) }
		ranks.SetComparer(m.leaf(), &r.comparer)
	}
	return r, nil
}

// copyFirst goes on after a failure, so that no rank is left waiting.
func (w *World) copyFirst(entries []module.Entry, model module.Module) (failure error) {
	for _, e := range entries {
		t := inner.Of(e.Tensor)
		loaded, left := t.HasLoadedBase(), t.LeftBase()
		e.Tensor = blocksAsBytes(e.Tensor)
		if failure = cmp.Or(failure, w.copyValues([]module.Entry{e})); w.Rank() > 0 {
			t.SetBaseline(loaded, left) // the copy is no training
		}
		// Two copies are garbage now, and those of a large model would double the heap.
		kernels.CPU.(prim.Recycler).Abandon(2 * e.Tensor.Numel() * e.Tensor.DType().Size())
	}
	streams := w.streamsOf(model)
	all, err := w.exchange("the end of Replicate", appendPositions(nil, streams...), failure)
	if err == nil {
		w.deriveStreams(all[0], streams...)
	}
	return err
}

// blocksAsBytes lets a quantized tensor be sent and compared as a dense one is.
func blocksAsBytes(t *tensor.Tensor) *tensor.Tensor {
	return inner.Public(inner.Of(t).BlocksAsBytes())
}

// take runs inside a backward pass that has just added to m's gradient.
func (r *Replica) take(m *member) {
	var cause error
	switch {
	case r.arrived == nil:
		cause = errors.New("is replicated, and a gradient from this rank alone would make the ranks drift apart; " +
			"call its replica's Backward, or leave it out with grad.OnlyIn")
	case !m.pending:
		cause = errors.New("got a gradient from a second pass during its replica's own")
	case m.gradient().RequiresGrad():
		cause = errors.New("got a gradient with a history, which cannot be averaged; " +
			"use grad.CreateGraph with grad.Of")
	default:
		m.pending = false
		r.arrived(m)
		return
	}
	if r.arrived == nil { // otherwise a sum may be using it
		m.Parameter.ZeroGrad()
	}
	panic(core.NewError("Backward", fmt.Errorf("%q %w", m.Keys[0], cause)))
}

// parameters returns the model's parameters, which must still be the members.
func (r *Replica) parameters() ([]module.Entry, error) {
	if r.closed {
		return nil, errors.New("dist: the replica is closed")
	}
	entries, err := module.Entries(r.model)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e module.Entry) bool { return e.Parameter == nil })
	for i := range max(len(entries), len(r.members)) {
		var key string
		switch {
		case i >= len(entries):
			key = r.members[i].Keys[0]
		case i >= len(r.members) || entries[i].Parameter != r.members[i].Parameter:
			key = entries[i].Keys[0]
		default:
			continue
		}
		return nil, fmt.Errorf("dist: the model's parameters have changed at %q since Replicate; "+
			"close the replica and replicate again", key)
	}
	return entries, nil
}

// Close makes the model an ordinary one again. It is not collective.
func (r *Replica) Close() {
	if r.closed {
		return
	}
	r.closed = true
	for _, m := range r.members {
		m.leaf().Accumulated = nil
		ranks.SetComparer(m.leaf(), nil)
	}
}
