package core

import (
	"errors"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// ErrUninitialized is the cause when a tensor is used before it has values.
var ErrUninitialized = errors.New("the tensor was built uninitialized and has no values yet; " +
	"load it with state.Load, or set all of it at once with Parameter.Set, CopyFrom or Fill")

// NewUninitialized returns a tensor with no memory. The layout is packed and starts at offset 0.
func NewUninitialized(backend kernels.Backend, dtype prim.DType, layout *prim.Layout) *Tensor {
	if layout.Numel == 0 || layout.Numel > maxBytes/dtype.Size() {
		return New(backend, dtype, layout, nil) // nothing to read, or refused
	}
	storage := &Storage{backend: backend, bytes: layout.Numel * dtype.Size()}
	storage.blank.Store(true)
	return &Tensor{layout: layout, storage: storage, dtype: dtype}
}

// Uninitialized reports whether t still waits for its values.
func (t *Tensor) Uninitialized() bool { return t.storage.blank.Load() }

// Overwriting announces that all elements of t are about to be set. If they are
// the whole of an uninitialized storage, it gets its memory.
func (t *Tensor) Overwriting() {
	s := t.storage
	if s.blank.Load() && t.FillsStorage() {
		s.memory.CompareAndSwap(nil, s.backend.Alloc(s.bytes))
		s.blank.Store(false)
	}
}

// Filling is Overwriting with one number, which also counts as clearing a gradient.
func (t *Tensor) Filling() {
	if t.Overwriting(); t.FillsStorage() {
		t.storage.note().fills.Add(1)
	}
}
