package core

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// Storages may share one block of memory for as long as they only read it. The first write to any
// of them moves that one to a copy, so they behave as if each had been copied at the start.
//
// A shared block never changes and is never freed by hand: the collector takes it.

var sharers = &prim.Owner{Name: "several storages"}

// SharedCopy returns a tensor with t's elements, in the same order, that fills a storage of its
// own. It does not copy them yet. It returns nil if that is not possible, or not worth holding on
// to all of t's storage.
//
// idle says that no goroutine is writing to another part of that storage. Otherwise only a block
// that is shared already will do, since such a block never changes.
func (t *Tensor) SharedCopy(idle bool) *Tensor {
	const mostWaste = 4
	s, block, bytes := t.storage, t.View().Memory, t.layout.Numel*t.dtype.Size()
	wasteful := bytes == 0 || s.bytes > mostWaste*bytes
	// A parameter changes at every step, and a device's memory is too scarce to share.
	if wasteful || !t.layout.IsPacked() || s.Owned() || s.backend != kernels.CPU {
		return nil
	}
	if !isShared(block) {
		if !idle || block.Owner != nil { // such as a file, which may be unmapped
			return nil
		}
		s.memory.Store(&prim.Memory{Host: block.Host, Bytes: block.Bytes, Owner: sharers})
	}
	first := unsafe.Add(block.Host, t.layout.Offset*t.dtype.Size())
	twin := &Storage{backend: s.backend, bytes: bytes}
	twin.memory.Store(&prim.Memory{Host: first, Bytes: bytes, Owner: sharers})
	return &Tensor{layout: t.layout.Packed(), storage: twin, dtype: t.dtype}
}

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
