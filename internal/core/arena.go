package core

import (
	"slices"
	"sync"
	"weak"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// An Arena collects the storage allocated under a scope mark, to release it all at once.
type Arena struct {
	// Weak keeps the arena from holding on to what nothing else refers to, so that
	// its memory can be reused before the next sweep.
	Weak bool

	mu       sync.Mutex
	storages []*Storage
	bytes    int // of storages, in a weak arena
	large    []weak.Pointer[Storage]
}

const (
	// From largeBytes on, the time to follow a storage weakly is small beside the time to fill it.
	largeBytes = 64 << 10
	// A weak arena leaves its smaller storages to the collector each time they reach smallLimit.
	smallLimit = 8 << 20
	// storageOverhead is about what a tensor takes beside its elements.
	storageOverhead = 256
	// garbagePerStorage is about what a model leaves to the collector for each, views included.
	garbagePerStorage = 1 << 10
)

func (a *Arena) adopt(s *Storage) {
	s.arena.Store(a)
	if forgotten := a.add(s); forgotten > 0 {
		abandon(forgotten)
	}
}

// abandon keeps the heap from doubling with what is left to the collector.
func abandon(bytes int) { kernels.CPU.(prim.Recycler).Abandon(bytes) }

func (a *Arena) add(s *Storage) (forgottenBytes int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case !a.Weak:
	case s.bytes >= largeBytes:
		if len(a.large) == cap(a.large) { // growing by half at least keeps this rare
			a.large = slices.DeleteFunc(a.large, func(w weak.Pointer[Storage]) bool {
				return w.Value() == nil
			})
			a.large = slices.Grow(a.large, len(a.large)/2+16)
		}
		a.large = append(a.large, weak.Make(s))
		return 0
	case a.bytes >= smallLimit:
		forgottenBytes = a.bytes
		a.forget()
		fallthrough
	default:
		a.bytes += s.bytes + storageOverhead
	}
	a.storages = append(a.storages, s)
	return forgottenBytes
}

func (a *Arena) forget() {
	clear(a.storages)
	a.storages, a.bytes = a.storages[:0], 0
}

// Sweep releases what was allocated since the last sweep and is neither kept nor held.
func (a *Arena) Sweep() {
	if storages := a.sweep(); a.Weak {
		abandon(storages * garbagePerStorage)
	}
}

func (a *Arena) sweep() (storages int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, w := range a.large {
		if s := w.Value(); s != nil {
			a.storages = append(a.storages, s)
		}
	}
	for _, s := range a.storages {
		if s.In(a) && s.Holds == 0 {
			s.Release()
		}
	}
	storages, a.large = len(a.storages), nil
	a.forget()
	return storages
}

// SweepAllBut is Sweep, but leaves s for the next one.
func (a *Arena) SweepAllBut(s *Storage) {
	if s.arena.CompareAndSwap(a, nil) {
		defer a.adopt(s)
	}
	a.Sweep()
}

// HandOver leaves s, if it is a's to release, to the scope of mode or else to the collector.
func (a *Arena) HandOver(s *Storage, mode *Mode) {
	if scope := mode.carried(scopeMark); s.arena.CompareAndSwap(a, nil) && scope != nil {
		scope.arena.adopt(s)
	}
}
