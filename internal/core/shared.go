package core

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// Storages may share one block of memory for as long as they only read it. The first write to any
// of them moves that one to a copy, so they behave as if each had been copied at the start.
//
// A shared block never changes and is never freed by hand: the collector takes it.

var sharers = &prim.Owner{Name: "several storages"}

// SharedCopy returns a tensor with t's elements and layout on a storage of its own, without copying
// them yet. It returns nil if that is not possible, or not worth holding on to all of t's storage.
// Nothing may be writing to any part of that storage.
func (t *Tensor) SharedCopy() *Tensor {
	const mostWaste = 4
	s, block := t.storage, t.View().Memory
	wasteful := s.bytes > mostWaste*t.layout.Numel*t.dtype.Size()
	// Optimizers write to parameters directly, and a device's memory is too scarce to share.
	if wasteful || t.layout.MayOverlap() || s.Owned() || s.backend != kernels.CPU {
		return nil
	}
	if block.Owner != nil && block.Owner != sharers { // such as a file, which may be unmapped
		return nil
	}
	s.memory.Store(&prim.Memory{Host: block.Host, Bytes: block.Bytes, Owner: sharers})
	twin := &Storage{backend: s.backend, bytes: s.bytes}
	twin.memory.Store(&prim.Memory{Host: block.Host, Bytes: block.Bytes, Owner: sharers})
	return &Tensor{layout: t.layout, storage: twin, dtype: t.dtype}
}

// Shared reports whether s has not been written since it took part in a [Tensor.SharedCopy].
func (s *Storage) Shared() bool { return isShared(s.memory.Load()) }

func isShared(block *prim.Memory) bool { return block != nil && block.Owner == sharers }

// unshare comes before each write to s. Goroutines that race to write disjoint parts agree on
// one copy.
func (s *Storage) unshare() {
	block := s.memory.Load()
	if !isShared(block) {
		return
	}
	old := prim.View{Layout: prim.RowMajor(s.bytes), Memory: block, DType: prim.Uint8}
	own := old
	own.Memory = s.backend.Alloc(s.bytes)
	s.backend.Copy(own, old)
	if !s.memory.CompareAndSwap(block, own.Memory) {
		s.backend.Free(own.Memory)
	}
}
