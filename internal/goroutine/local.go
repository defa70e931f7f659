package goroutine

import (
	"slices"
	"sync/atomic"
)

// A Local holds one *T for each goroutine, nil at first. A goroutine must set its
// value back to nil before it ends, or a later one with the same key would find it.
type Local[T any] struct {
	count atomic.Int64 // of values, so that Get costs one load while there are none
	// A bucket's list is replaced and never changed, so Get takes no lock.
	buckets [1 << bucketBits]atomic.Pointer[[]entry[T]]
}

const bucketBits = 10

type entry[T any] struct {
	key   Key
	value *T
}

func (l *Local[T]) bucket(key Key) *atomic.Pointer[[]entry[T]] {
	const golden = 0x9e3779b97f4a7c15 // spreads addresses that differ in a few bits
	return &l.buckets[uint64(key)*golden>>(64-bucketBits)]
}

// Unused reports whether no goroutine has a value.
func (l *Local[T]) Unused() bool { return l.count.Load() == 0 }

// Get returns the value of the calling goroutine.
func (l *Local[T]) Get() *T {
	if l.Unused() {
		return nil
	}
	return l.find(CurrentKey())
}

func (l *Local[T]) find(key Key) *T {
	if entries := l.bucket(key).Load(); entries != nil {
		for _, e := range *entries {
			if e.key == key {
				return e.value
			}
		}
	}
	return nil
}

// Swap sets the value of the calling goroutine, and returns the one before.
func (l *Local[T]) Swap(value *T) (previous *T) {
	if previous = l.Get(); previous == value {
		return previous
	}
	switch {
	case previous == nil:
		l.count.Add(1)
	case value == nil:
		l.count.Add(-1)
	}
	key := CurrentKey()
	for bucket := l.bucket(key); ; {
		old := bucket.Load()
		var entries []entry[T]
		if old != nil {
			entries = slices.DeleteFunc(slices.Clone(*old), func(e entry[T]) bool {
				return e.key == key
			})
		}
		if value != nil {
			entries = append(entries, entry[T]{key, value})
		}
		if bucket.CompareAndSwap(old, &entries) {
			return previous
		}
	}
}
