package core

import (
	"errors"
	"fmt"
)

// Causes for which a node can no longer give its gradients.
var (
	ErrChanged       = errors.New("a tensor saved for backward was changed in place")
	ErrGraphReleased = errors.New("an earlier backward pass released this graph; " +
		"give that pass grad.Retain(), " +
		"or Detach state that is carried over from an earlier step")
)

// Saved is a tensor that a derivative reads, and the version that it must have.
// While the version stands so does the history, since only a write changes that.
type Saved struct {
	tensor  *Tensor
	storage *Storage
	version uint64
	standIn *standIn
}

// save notes the version of t, which may be nil.
func save(t *Tensor) Saved {
	if t == nil {
		return Saved{}
	}
	if !t.storage.saved.Load() {
		t.storage.saved.Store(true)
	}
	return Saved{tensor: t, storage: t.storage, version: t.storage.Version()}
}

func (s *Saved) check(op string) error {
	var cause error
	switch {
	case s.standIn != nil:
		return s.standIn.tape.checkInputs()
	case s.tensor == nil:
		return nil
	case s.storage.Released() && !s.storage.hasSource():
		cause = ErrReleased
	case s.tensor.root().storage != s.storage:
		cause = fmt.Errorf("%w: it was saved by %s and then moved to another dtype or device",
			ErrChanged, op)
	case s.storage.Version() != s.version:
		cause = fmt.Errorf("%w: it was saved by %s and changed by %v; "+
			"change a Clone instead, or change it after Backward",
			ErrChanged, op, s.storage.noted().lastWrite.Load())
	default:
		return nil
	}
	return NewError("backward of "+op, cause, s.tensor)
}

// savedFor returns what the derivative for one input reads.
func (n *Node) savedFor(input int) []Saved {
	if n.Joint != nil {
		return n.saved
	}
	return n.saved[n.Inputs[input].first:n.Inputs[input].end]
}

// Check reports whether the derivatives for the wanted inputs can still be computed.
func (n *Node) Check(wanted func(Input) bool) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.released {
		return NewError("backward of "+n.Op, ErrGraphReleased)
	}
	if n.fault != nil {
		return NewError("backward of "+n.Op, n.fault)
	}
	for i, input := range n.Inputs {
		saves := n.savedFor(i)
		if len(saves) == 0 || !wanted(input) {
			continue
		}
		for j := range saves {
			if err := saves[j].check(n.Op); err != nil {
				return err
			}
		}
		if n.Joint != nil {
			break // all inputs share the same tensors
		}
	}
	return nil
}

// Unpack appends to into the tensors that the derivative for one input reads,
// computing them again if a checkpoint dropped them.
func (n *Node) Unpack(into []*Tensor, input int) ([]*Tensor, error) {
	if in := &n.Inputs[input]; n.Joint == nil && in.first == in.end {
		return into, nil
	}
	var room [RuleSaves]Saved
	n.mu.Lock()
	if n.released {
		n.mu.Unlock()
		return nil, NewError("backward of "+n.Op, ErrGraphReleased)
	}
	saves := append(room[:0], n.savedFor(input)...)
	n.mu.Unlock()

	for _, saved := range saves {
		var err error
		if saved.standIn != nil {
			if saved, err = saved.standIn.resolve(); err != nil {
				return nil, NewError("backward of "+n.Op, err)
			}
		}
		if err = saved.check(n.Op); err != nil {
			return nil, err
		}
		if saved.tensor != nil {
			saved.storage.fetchBetweenOps()
		}
		into = append(into, saved.tensor)
	}
	return into, nil
}

// Release drops what n saved. A node that saved nothing stays usable.
func (n *Node) Release() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.saved) == 0 {
		return
	}
	clear(n.saves[:])
	n.saved, n.released = nil, true
	if n.Joint != nil {
		for _, t := range n.Joint.Scratch {
			t.storage.Release()
		}
	}
}
