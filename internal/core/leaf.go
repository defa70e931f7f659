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
	read    atomic.Bool // by a forward pass that records, since TakeRead
	buffers atomic.Pointer[[]*Slot]

	mu    sync.Mutex
	grad  *Tensor
	seen  bool // by a user, so its memory cannot be reused
	state gradState
	// wide is a 16-bit gradient before its rounding, while passes add up and nothing else writes.
	wide *Tensor

	// OfParameter tells the leaf of a grad.Parameter from that of an input.
	OfParameter bool
	// Loads counts the times that the tensor was loaded from a file.
	Loads int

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
		t.base, t.untracked = nil, false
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

// NoteRead notes that a forward pass which records has read the tensor.
func (l *Leaf) NoteRead() {
	if !l.read.Load() { // a store would make concurrent passes fight over the cache line
		l.read.Store(true)
	}
}

// TakeRead reports whether NoteRead was called since the last TakeRead.
func (l *Leaf) TakeRead() bool { return l.read.Swap(false) }

// Add replaces the gradient by what sum makes of it and pass's own. Beside the gradient, sum
// gets and gives the same in float32, if it keeps that. Any of them may be nil.
func (l *Leaf) Add(pass *Pass, sum func(grad, wide *Tensor) (_, _ *Tensor)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.noticeWrites()
	grad, wide := sum(l.grad, l.wide)
	l.replace(grad)
	l.wide = wide
	l.state.add(pass, l.OfParameter)
}

func (l *Leaf) replace(grad *Tensor) {
	if grad != l.grad {
		// A gradient with a history may be part of a graph that others hold.
		l.grad, l.seen = grad, grad.RequiresGrad()
		if !l.reached.Load() {
			l.reached.Store(true)
		}
	}
	l.state.Measured = false
	l.acceptWrites()
}

// Grad returns t's gradient, or nil, for a user to keep.
func (t *Tensor) Grad() *Tensor {
	if t.leaf == nil {
		return nil
	}
	t.leaf.mu.Lock()
	defer t.leaf.mu.Unlock()
	t.leaf.noticeWrites() // those so far were not the user's, unless it was seen before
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

// SetGrad makes grad, which the caller gives up, the gradient of t, a tensor that
// has needed one. It is for moving a gradient or setting it aside, so even nil does
// not count as clearing it.
func (t *Tensor) SetGrad(grad *Tensor) {
	t.leaf.mu.Lock()
	defer t.leaf.mu.Unlock()
	t.leaf.noticeWrites()
	t.leaf.replace(grad)
}

// ZeroGrad drops t's gradient, and reuses its memory if no user has seen it.
func (t *Tensor) ZeroGrad() {
	l := t.leaf
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grad != nil && !l.seen {
		l.grad.storage.Release()
	}
	l.replace(nil)
	l.state.clear()
}
