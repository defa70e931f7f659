package prim

import (
	"errors"
	"sync/atomic"
)

// ErrOutOfMemory is the cause when a device has no room for a block.
var ErrOutOfMemory = errors.New("out of memory")

// MemoryStats describes a caching allocator. Users know it as tensor.MemoryStats.
type MemoryStats struct {
	InUse, PeakInUse, Cached, Capacity int64
	Allocations, DriverAllocations     int64
	Collections                        int64
}

// A CachingAllocator is a back end that keeps freed memory for reuse.
type CachingAllocator interface {
	MemoryStats() MemoryStats
	// ReleaseCache gives all memory that no tensor holds back to the driver.
	ReleaseCache() error
}

// An Inference is one request that a model serves.
type Inference struct{ Ended atomic.Bool }

// A Recycler is a back end that needs to be told which blocks to watch, in order to
// reuse them soon after they become unreachable.
type Recycler interface {
	// AllocFor is Alloc for a result of an inference. When memory is short it may
	// wait for others to end.
	AllocFor(inference *Inference, bytes int) *Memory
	// Abandon tells of about so much memory on the Go heap that an inference has left to the
	// collector. It may start a collection.
	Abandon(bytes int)
}
