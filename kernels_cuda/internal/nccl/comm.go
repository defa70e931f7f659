//go:build cuda

package nccl

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/strut/strut/internal/prim"
)

// A Comm is this process's place among the ranks. It is safe from several goroutines.
type Comm struct {
	mutex  sync.Mutex // NCCL lets one thread at a time use the handle
	handle uintptr    // 0 once freed
	fault  atomic.Pointer[error]
}

// Join returns when all ranks have called it.
func Join(id []byte, rank, size int) (*Comm, error) {
	var handle uintptr
	var unique uniqueID
	copy(unique.bytes(), id)
	if err := check(commInitRank(&handle, int32(size), unique, int32(rank))); err != nil {
		return nil, fmt.Errorf("%w; each rank needs a GPU of its own", err)
	}
	return &Comm{handle: handle}, nil
}

// Sum queues the in-place sum of count elements at address.
func (c *Comm) Sum(address uint64, count int, dtype prim.DType, stream unsafe.Pointer) error {
	return c.queue(func() int32 {
		return allReduce(address, address, uint64(count), floatType(dtype), sum, c.handle, stream)
	})
}

// SumParts queues the sum of the ranks' src, of which each rank's dst gets count elements.
func (c *Comm) SumParts(dst, src uint64, count int, dtype prim.DType, stream unsafe.Pointer) error {
	return c.queue(func() int32 {
		return reduceScatter(src, dst, uint64(count), floatType(dtype), sum, c.handle, stream)
	})
}

// Gather queues the copying of each rank's bytes at src into dst, end to end.
func (c *Comm) Gather(dst, src uint64, bytes int, stream unsafe.Pointer) error {
	return c.queue(func() int32 {
		return allGather(src, dst, uint64(bytes), byteType, c.handle, stream)
	})
}

func (c *Comm) queue(call func() int32) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch {
	case c.noted() != nil:
	case c.handle == 0:
		return errors.New("NCCL: the group is closed")
	default:
		c.note(call())
	}
	return c.noted()
}

// note keeps the first failure, after which NCCL promises nothing about any result.
func (c *Comm) note(result int32) {
	if err := check(result); err != nil {
		c.fault.CompareAndSwap(nil, &err)
	}
}

func (c *Comm) noted() error {
	if fault := c.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// Fault returns the first failure of a call or of queued work, such as a lost connection.
func (c *Comm) Fault() error {
	if err := c.noted(); err != nil {
		return err // without waiting for Abort
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.handle != 0 {
		var state int32
		c.note(commGetAsyncError(c.handle, &state))
		c.note(state)
	}
	return c.noted()
}

// Abort frees c and ends its queued work, which after a fault would wait for ever.
func (c *Comm) Abort() error { return c.free(commAbort) }

// Close frees c, whose work must be done.
func (c *Comm) Close() error { return c.free(commDestroy) }

func (c *Comm) free(call func(comm uintptr) int32) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	handle := c.handle
	if c.handle = 0; handle == 0 {
		return nil
	}
	return check(call(handle))
}
