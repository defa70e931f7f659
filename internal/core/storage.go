package core

import (
	"errors"
	"sync/atomic"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// ErrReleased is the cause when a tensor is used after its scope ended.
var ErrReleased = errors.New("the tensor was released when the scope that computed it ended; " +
	"pass it to grad.Keep inside that call of grad.Scope, grad.Infer or grad.Checkpoint")

// Storage is the memory behind a tensor, its views and its detached aliases,
// and the version counter that they share.
type Storage struct {
	backend  kernels.Backend
	memory   atomic.Pointer[prim.Memory] // nil once released
	arena    atomic.Pointer[Arena]       // who will release it, if anyone
	notes    atomic.Pointer[storageNotes]
	version  atomic.Uint64
	bytes    int
	encoding prim.Encoding
	saved    atomic.Bool // for a backward pass, since the last write
	owned    atomic.Bool // by a parameter
	blank    atomic.Bool // has no memory until it is written whole

	// Holds counts the pending gradients on this storage. Only the backward
	// pass whose arena it is in touches it.
	Holds int32
}

// storageNotes is what few storages need. It stands apart because small ops spend most of
// their time in the allocator.
type storageNotes struct {
	slot      atomic.Pointer[Slot] // of the buffer that was last seen here
	lastWrite atomic.Pointer[Site]
	baseline  atomic.Pointer[baseline]
	packing   atomic.Pointer[packing]
	portion   Portion
	source    Source
	madeIn    uint64        // the serial of the checkpoint's mark that it was made under, or 0
	fills     atomic.Uint32 // the writes that set every element to one number
}

var noNotes storageNotes

// noted returns the notes to read.
func (s *Storage) noted() *storageNotes {
	if notes := s.notes.Load(); notes != nil {
		return notes
	}
	return &noNotes
}

// note returns the notes to write.
func (s *Storage) note() *storageNotes {
	if s.notes.Load() == nil {
		s.notes.CompareAndSwap(nil, new(storageNotes))
	}
	return s.notes.Load()
}

// allocate gives s its memory, for an op under mode.
func (s *Storage) allocate(mode *Mode) {
	if tape := mode.inForce(tapeMark); tape != nil {
		s.note().madeIn = tape.serial
	}
	s.memory.Store(s.newMemory(mode))
	if scope := mode.carried(scopeMark); scope != nil {
		scope.arena.adopt(s)
	}
}

func (s *Storage) newMemory(mode *Mode) *prim.Memory {
	if s.bytes >= largeBytes {
		recycler, recycles := s.backend.(prim.Recycler)
		if mark := mode.inForce(inferenceMark); mark != nil && recycles {
			return recycler.AllocFor(mark.inference, s.bytes)
		}
	}
	return s.backend.Alloc(s.bytes)
}

// Bytes returns the size that was asked for.
func (s *Storage) Bytes() int { return s.bytes }

// Version counts the writes so far.
func (s *Storage) Version() uint64 { return s.version.Load() }

// Owned reports whether a parameter is stored here.
func (s *Storage) Owned() bool { return s.owned.Load() }

// Changed counts a write. One that has no BeginWrite calls it before taking its View, since s may
// move to a block of its own. Reading the stack is slow, so the writer is noted only if a backward
// pass may come to ask for it.
func (s *Storage) Changed() {
	s.unshare()
	if s.saved.Load() {
		s.saved.Store(false)
		s.note().lastWrite.Store(here())
	}
	s.version.Add(1)
}

// Keep leaves s to the garbage collector instead of its arena.
func (s *Storage) Keep() { s.arena.Store(nil) }

// In reports whether arena is going to release s.
func (s *Storage) In(arena *Arena) bool { return s.arena.Load() == arena }

// Released reports whether s has no memory.
func (s *Storage) Released() bool { return s.memory.Load() == nil }

// Release hands the memory back for reuse. Every tensor on s is then unusable.
func (s *Storage) Release() {
	if memory := s.memory.Swap(nil); memory != nil {
		s.backend.Free(memory)
	}
}

func (s *Storage) asBytes() prim.View {
	return prim.View{Layout: prim.RowMajor(s.bytes), Memory: s.elements(), DType: prim.Uint8}
}

func (s *Storage) clone() *Storage {
	twin := &Storage{backend: s.backend, bytes: s.bytes}
	twin.memory.Store(s.backend.Alloc(s.bytes))
	s.backend.Copy(twin.asBytes(), s.asBytes())
	return twin
}
