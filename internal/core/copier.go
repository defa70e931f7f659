package core

import "github.com/strut/strut/internal/prim"

// A Copier copies a model's tensors so that those that share a storage, as a buffer and a
// view of it do, share one afterwards.
type Copier struct {
	convert func(*Tensor) *Tensor
	copies  map[*Tensor]*Tensor
	users   map[*Storage]int
	wholes  map[*Storage]*Tensor
}

// NewCopier returns a copier for convert, which gives a new tensor of the same shape in any
// dtype and on any device. It never sees one that is uninitialized or encoded.
func NewCopier(convert func(*Tensor) *Tensor) *Copier {
	return &Copier{
		convert: convert, copies: map[*Tensor]*Tensor{},
		users: map[*Storage]int{}, wholes: map[*Storage]*Tensor{},
	}
}

// Expect must be called for every tensor before the first is copied.
func (c *Copier) Expect(t *Tensor) {
	if _, known := c.copies[t]; !known {
		c.copies[t] = nil
		c.users[t.storage]++
	}
}

// Of returns the one copy of t, which has no history and no marks.
func (c *Copier) Of(t *Tensor) *Tensor {
	if c.copies[t] == nil {
		c.copies[t] = c.copyKeepingTies(t.Detached(nil))
		c.copies[t].CopyBaseline(t)
	}
	return c.copies[t]
}

func (c *Copier) copyKeepingTies(t *Tensor) *Tensor {
	if c.users[t.storage] == 1 {
		return c.copy(t)
	}
	if c.wholes[t.storage] == nil {
		c.wholes[t.storage] = c.copy(t.Whole())
	}
	return c.wholes[t.storage].NewView(t.layout, nil).Detached(nil)
}

func (c *Copier) copy(t *Tensor) *Tensor {
	if !t.Uninitialized() && t.Encoding() == prim.Dense {
		return c.convert(t)
	}
	goal := c.convert(New(t.Backend(), t.dtype, prim.RowMajor(0), nil)) // an empty tensor shows where t would go
	if t.Uninitialized() {
		return NewUninitialized(goal.Backend(), goal.dtype, t.layout.RowMajor())
	}
	return t.CopyBlocks(goal.Backend(), goal.dtype)
}

// Whole returns a tensor without a history on all of t's storage.
func (t *Tensor) Whole() *Tensor {
	whole := t.Detached(nil)
	if t.Encoding() == prim.Dense { // an encoded tensor has no views, so it is whole already
		whole.layout = prim.RowMajor(t.storage.bytes / t.dtype.Size())
	}
	return whole
}

// FillsStorage reports whether t shows each element of its storage once.
func (t *Tensor) FillsStorage() bool {
	return t.Encoding() != prim.Dense ||
		t.layout.IsPacked() && t.layout.Numel*t.dtype.Size() == t.storage.bytes
}

// Writable reports whether new values can be copied into t. They cannot if it is uninitialized,
// encoded, expanded, read-only or released, nor if its history would then pass gradients to
// what it no longer comes from.
func (t *Tensor) Writable() bool {
	hasElements := t.storage.memory.Load() != nil &&
		t.Encoding() == prim.Dense && t.root().storage == t.storage
	return hasElements && t.IsLeaf() && !t.readOnly && !t.layout.Overlaps()
}
