package core

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// ErrReleased is the cause when a tensor is used after its scope ended.
var ErrReleased = errors.New("the tensor was released when the scope that computed it ended; " +
	"pass it to grad.Keep inside the scope")

// Storage is the memory behind a tensor, its views and its detached aliases,
// and the version counter that they share.
type Storage struct {
	backend   kernels.Backend
	memory    atomic.Pointer[prim.Memory] // nil once released
	arena     atomic.Pointer[Arena]       // who will release it, if anyone
	lastWrite atomic.Pointer[Site]
	version   atomic.Uint64
	bytes     int
	saved     atomic.Bool // for a backward pass, since the last write
	owned     atomic.Bool // by a parameter
	blank     atomic.Bool // has no memory until it is written whole

	// Holds counts the pending gradients on this storage. Only the backward
	// pass whose arena it is in touches it.
	Holds int32
}

// Bytes returns the size that was asked for.
func (s *Storage) Bytes() int { return s.bytes }

// Version counts the writes so far.
func (s *Storage) Version() uint64 { return s.version.Load() }

// Owned reports whether a parameter is stored here.
func (s *Storage) Owned() bool { return s.owned.Load() }

// Changed counts a write. Reading the stack is slow, so the writer is noted
// only if a backward pass may come to ask for it.
func (s *Storage) Changed() {
	if s.saved.Load() {
		s.saved.Store(false)
		s.lastWrite.Store(here())
	}
	s.version.Add(1)
}

// Keep leaves s to the garbage collector instead of its arena.
func (s *Storage) Keep() { s.arena.Store(nil) }

// In reports whether arena is going to release s.
func (s *Storage) In(arena *Arena) bool { return s.arena.Load() == arena }

// Release hands the memory back for reuse. Every tensor on s is then unusable.
func (s *Storage) Release() {
	if memory := s.memory.Swap(nil); memory != nil {
		s.backend.Free(memory)
	}
}

// An Arena collects the storage allocated under a scope mark.
type Arena struct {
	mu       sync.Mutex
	storages []*Storage
}

func (a *Arena) adopt(s *Storage) {
	s.arena.Store(a)
	a.mu.Lock()
	a.storages = append(a.storages, s)
	a.mu.Unlock()
}

// Sweep releases what was allocated since the last sweep and is neither kept
// nor held.
func (a *Arena) Sweep() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.storages {
		if s.In(a) && s.Holds == 0 {
			s.Release()
		}
	}
	clear(a.storages)
	a.storages = a.storages[:0]
}
