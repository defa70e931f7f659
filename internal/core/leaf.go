package core

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

// A Leaf is where the gradient of a tensor with no history accumulates.
type Leaf struct {
	node    *Node
	frozen  atomic.Bool
	reached atomic.Bool // by a backward pass, ever

	mu   sync.Mutex
	grad *Tensor
	seen bool // by a user, so its memory cannot be reused

	// OfParameter tells the leaf of a grad.Parameter from that of an input.
	OfParameter bool

	// Accumulated, if set, is called each time a backward pass has added to the
	// gradient. It must not be set while a pass runs.
	Accumulated func()
}

// SetRequiresGrad starts or stops tracking t, which must be a leaf. A view
// becomes its own base.
func (t *Tensor) SetRequiresGrad(on bool) {
	if t.leaf == nil {
		if !on {
			return
		}
		t.base, t.blind = nil, false
		t.leaf = &Leaf{node: newNode("Leaf", t)}
		t.leaf.node.Leaf, t.leaf.node.lineage = t.leaf, rand.Uint64()
	}
	t.leaf.frozen.Store(!on)
	if on {
		t.history.Store(&t.leaf.node.Outputs[0])
	} else {
		t.history.Store(nil)
		t.SetBaseline(t.HasLoadedBase(), t.LeftBase())
	}
}

// Leaf returns where t's gradient accumulates, or nil if it never needed one.
func (t *Tensor) Leaf() *Leaf { return t.leaf }

// Frozen reports whether the leaf has stopped taking gradients.
func (l *Leaf) Frozen() bool { return l.frozen.Load() }

// Update replaces the gradient, which may be nil, by what change makes of it.
func (l *Leaf) Update(change func(grad *Tensor) *Tensor) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if grad := change(l.grad); grad != l.grad {
		// A gradient with a history may be part of a graph that others hold.
		l.grad, l.seen = grad, grad.RequiresGrad()
		if !l.reached.Load() {
			l.reached.Store(true)
		}
	}
}

// Grad returns t's gradient, or nil, for a user to keep.
func (t *Tensor) Grad() *Tensor {
	if t.leaf == nil {
		return nil
	}
	t.leaf.mu.Lock()
	defer t.leaf.mu.Unlock()
	t.leaf.seen = t.leaf.grad != nil
	return t.leaf.grad
}

// BorrowGrad returns t's gradient, or nil, for use until the next ZeroGrad.
func (t *Tensor) BorrowGrad() *Tensor {
	if t.leaf == nil {
		return nil
	}
	t.leaf.mu.Lock()
	defer t.leaf.mu.Unlock()
	return t.leaf.grad
}

// SetGrad makes grad, which the caller gives up, the gradient of t, a tensor
// that has needed one.
func (t *Tensor) SetGrad(grad *Tensor) { t.leaf.Update(func(*Tensor) *Tensor { return grad }) }

// ZeroGrad drops t's gradient, and reuses its memory if no user has seen it.
func (t *Tensor) ZeroGrad() {
	if t.leaf == nil {
		return
	}
	t.leaf.Update(func(grad *Tensor) *Tensor {
		if grad != nil && !t.leaf.seen {
			grad.storage.Release()
		}
		return nil
	})
}
