// Package pool is the caching allocator of a device with one stream. A freed block
// can be handed out again at once, since its next use queues behind its last.
package pool

import (
	"errors"
	"fmt"
	"runtime"
	"weak"

	"github.com/strut/strut/internal/prim"
)

const (
	smallest = 512
	// reach is how many larger classes may serve a request.
	reach = 2
	// spareBlocks is how many unreachable blocks may pile up, however small they are.
	spareBlocks = 8192
)

// A Driver is the source of a pool's memory.
type Driver interface {
	// Reserve returns prim.ErrOutOfMemory if there is no room.
	Reserve(bytes int) (address uint64, err error)
	// Release gives a block back, after the work that was queued has ended.
	Release(address uint64) error
}

// A Pool is not safe for concurrent use.
type Pool struct {
	// Uncached makes every block new and of the exact size, so that a memory
	// checker sees overruns and uses after free.
	Uncached bool

	driver Driver
	stats  prim.MemoryStats
	lent   map[uint64]loan
	cached map[int][]*prim.Memory // by size
	// sinceSweep dies at the first collection after a sweep.
	sinceSweep weak.Pointer[prim.Memory]
	// Go's collector does not feel device memory, so past either limit a request
	// that the cache cannot serve runs it.
	byteLimit  int64
	blockLimit int
}

type loan struct {
	block weak.Pointer[prim.Memory]
	bytes int
}

// New returns an empty pool for a device of the given size.
func New(driver Driver, capacity int64) *Pool {
	p := &Pool{driver: driver, lent: map[uint64]loan{}, cached: map[int][]*prim.Memory{}}
	p.stats.Capacity = capacity
	p.setLimits()
	return p
}

// Stats counts unreachable blocks as in use until a sweep has found them.
func (p *Pool) Stats() prim.MemoryStats { return p.stats }

// Alloc returns a block, which comes back through Free or by becoming unreachable.
func (p *Pool) Alloc(bytes int) (*prim.Memory, error) {
	if int64(bytes) > p.stats.Capacity {
		return nil, p.exhausted(bytes)
	}
	size := max(bytes, 1)
	if !p.Uncached {
		size = roundUp(bytes)
	}
	block, err := p.find(size)
	if errors.Is(err, prim.ErrOutOfMemory) {
		return nil, p.exhausted(bytes)
	} else if err != nil {
		return nil, err
	}
	p.lent[block.Address] = loan{weak.Make(block), block.Bytes}
	p.stats.Allocations++
	p.stats.InUse += int64(block.Bytes)
	p.stats.PeakInUse = max(p.stats.PeakInUse, p.stats.InUse)
	return block, nil
}

// find tries ever more costly ways to come by a block.
func (p *Pool) find(size int) (*prim.Memory, error) {
	if block := p.take(size); block != nil {
		return block, nil
	}
	if p.stats.InUse+int64(size) > p.byteLimit || len(p.lent) > p.blockLimit {
		p.collect()
	} else if p.sinceSweep.Value() == nil {
		p.sweep()
	}
	if block := p.take(size); block != nil {
		return block, nil
	}
	if p.Uncached {
		if err := p.release(); err != nil {
			return nil, err
		}
	}
	if block, err := p.reserve(size); !errors.Is(err, prim.ErrOutOfMemory) {
		return block, err
	}
	p.collect()
	if block := p.take(size); block != nil {
		return block, nil
	}
	if err := p.release(); err != nil {
		return nil, err
	}
	return p.reserve(size)
}

// Free caches a block that Alloc returned.
func (p *Pool) Free(block *prim.Memory) {
	if _, lent := p.lent[block.Address]; !lent {
		panic(&prim.Error{
			Op: "Free", Err: errors.New("the block is already free, or belongs to another device"),
		})
	}
	delete(p.lent, block.Address)
	p.cached[block.Bytes] = append(p.cached[block.Bytes], block)
	p.stats.InUse -= int64(block.Bytes)
	p.stats.Cached += int64(block.Bytes)
}

// Trim gives every block that is free or unreachable back to the driver.
func (p *Pool) Trim() error {
	p.collect()
	return p.release()
}

func (p *Pool) take(size int) *prim.Memory {
	if p.Uncached {
		return nil
	}
	for range reach + 1 {
		if blocks := p.cached[size]; len(blocks) > 0 {
			top := len(blocks) - 1
			block := blocks[top]
			blocks[top], p.cached[size] = nil, blocks[:top]
			p.stats.Cached -= int64(size)
			return block
		}
		size = roundUp(size + 1)
	}
	return nil
}

func (p *Pool) reserve(size int) (*prim.Memory, error) {
	address, err := p.driver.Reserve(size)
	if err != nil {
		return nil, err
	}
	p.stats.DriverAllocations++
	return &prim.Memory{Address: address, Bytes: size}, nil
}

func (p *Pool) release() error {
	var first error
	for _, blocks := range p.cached {
		for _, block := range blocks {
			if err := p.driver.Release(block.Address); first == nil {
				first = err
			}
		}
	}
	clear(p.cached)
	p.stats.Cached = 0
	return first
}

func (p *Pool) collect() {
	runtime.GC()
	p.stats.Collections++
	p.sweep()
	p.setLimits()
}

// sweep caches the blocks that the collector has found unreachable.
func (p *Pool) sweep() {
	p.sinceSweep = weak.Make(new(prim.Memory))
	for address, loan := range p.lent {
		if loan.block.Value() == nil {
			p.Free(&prim.Memory{Address: address, Bytes: loan.bytes})
		}
	}
}

// setLimits lets garbage grow as large as what is live, or a sixteenth of the
// device if that is more, but never over half of the room that is left.
func (p *Pool) setLimits() {
	live, capacity := p.stats.InUse, p.stats.Capacity
	p.byteLimit = live + min(max(live, capacity/16), (capacity-live)/2)
	p.blockLimit = 2*len(p.lent) + spareBlocks
}

func (p *Pool) exhausted(bytes int) error {
	const mib = 1 << 20
	return fmt.Errorf("%w: asked for %.1f MiB, with %.1f MiB in use of the device's %.1f MiB",
		prim.ErrOutOfMemory, float64(bytes)/mib,
		float64(p.stats.InUse)/mib, float64(p.stats.Capacity)/mib)
}

func roundUp(bytes int) int {
	_, size := prim.SizeClass(max(bytes, smallest))
	return size
}
