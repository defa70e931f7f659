// Package pool is the caching allocator of a device with one stream. A freed block
// can be handed out again at once, since its next use queues behind its last.
package pool

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"weak"

	"github.com/strut/strut/internal/prim"
)

const (
	alignment = 512
	// Small blocks have segments of their own, so that a lasting one pins little.
	largestSmall = 1 << 20
	// hasty is how few allocations between two collections make those too costly. Each block in
	// use adds one, since a collection visits it.
	hasty = 1024
)

// A Driver is the source of a pool's memory.
type Driver interface {
	// Spare returns how many bytes the pool may take beyond its needs.
	Spare() (int64, error)
	// Reserve returns prim.ErrOutOfMemory if there is no room.
	Reserve(bytes int64) (address uint64, err error)
	// Release gives a segment back, after the work that was queued has ended.
	Release(address uint64) error
}

// A Pool is not safe for concurrent use.
type Pool struct {
	// Uncached makes every block a new segment of the exact size, so that a memory
	// checker sees overruns and uses after free.
	Uncached bool

	driver       Driver
	small, large arena
	lent         map[uint64]loan
	stats        prim.MemoryStats
	collected    prim.MemoryStats // as the last collection left them
	isFull       bool             // when the pool last tried to grow
}

type loan struct {
	block weak.Pointer[prim.Memory]
	span  *span
}

// New returns an empty pool for a device of the given size.
func New(driver Driver, capacity int64) *Pool {
	return &Pool{
		driver: driver, lent: map[uint64]loan{}, stats: prim.MemoryStats{Capacity: capacity},
		small: arena{least: capacity / 256, most: capacity / 64},
		large: arena{least: capacity / 128, most: capacity / 16},
	}
}

// Stats counts unreachable blocks as in use until a collection has found them.
func (p *Pool) Stats() prim.MemoryStats {
	stats := p.stats
	stats.Cached = p.small.idle + p.large.idle
	return stats
}

// Alloc returns a block, which comes back through Free or by becoming unreachable.
func (p *Pool) Alloc(bytes int) (*prim.Memory, error) {
	size, find := max(int64(bytes), 1), p.findNew
	if size > p.stats.Capacity {
		return nil, p.exhausted(bytes)
	}
	if !p.Uncached {
		size, find = (size+alignment-1)/alignment*alignment, p.find
	}
	home := &p.large
	if size <= largestSmall {
		home = &p.small
	}
	s, err := find(home, size)
	if errors.Is(err, prim.ErrOutOfMemory) {
		return nil, p.exhausted(bytes)
	} else if err != nil {
		return nil, err
	}
	s.carve(size)
	block := &prim.Memory{Address: s.address, Bytes: int(size)}
	p.lent[s.address] = loan{weak.Make(block), s}
	p.stats.Allocations++
	p.stats.InUse += size
	p.stats.PeakInUse = max(p.stats.PeakInUse, p.stats.InUse)
	return block, nil
}

// find tries ever more costly ways to come by a free span. Go's collector does not feel device
// memory, so it is run before the pool grows. If collections come fast, the pool grows even though
// they help, until garbage has room for half of the largest segment.
func (p *Pool) find(home *arena, size int64) (*span, error) {
	if s := p.cached(home, size); s != nil {
		return s, nil
	}
	served := p.stats.Allocations - p.collected.Allocations
	p.collect()
	needsRoom := served < hasty+int64(len(p.lent)) && home.idle < home.most/2
	if s := home.free.tightest(size); s != nil && !needsRoom {
		return s, nil
	}
	if err := p.grow(home, size); err != nil && !errors.Is(err, prim.ErrOutOfMemory) {
		return nil, err
	}
	if s := p.cached(home, size); s != nil {
		return s, nil
	}
	return p.reserveExactly(home, size)
}

// cached lets small blocks lie among the large once the device is full.
func (p *Pool) cached(home *arena, size int64) *span {
	s := home.free.tightest(size)
	if s == nil && p.isFull {
		return p.large.free.tightest(size)
	}
	return s
}

// grow adds a segment, if the device can spare it. It is a whole number of blocks, so that more of
// that size leave no gap.
func (p *Pool) grow(home *arena, block int64) error {
	spare, err := p.driver.Spare()
	if p.isFull = spare < block; err != nil || p.isFull {
		return err
	}
	return p.reserve(home, max(min(home.nextSegment(block), spare/2)/block, 1)*block)
}

// findNew is find for an uncached pool. It lets garbage grow to a sixteenth of the device.
func (p *Pool) findNew(home *arena, size int64) (*span, error) {
	if p.stats.InUse+size-p.collected.InUse <= p.large.most {
		if s, err := p.reserveExactly(home, size); !errors.Is(err, prim.ErrOutOfMemory) {
			return s, err
		}
	}
	p.collect()
	return p.reserveExactly(home, size)
}

// reserveExactly trades all unused segments for one of the given size.
func (p *Pool) reserveExactly(home *arena, size int64) (*span, error) {
	if err := p.release(); err != nil {
		return nil, err
	}
	if err := p.reserve(home, size); err != nil {
		return nil, err
	}
	return home.free.tightest(size), nil
}

func (p *Pool) reserve(home *arena, bytes int64) error {
	address, err := p.driver.Reserve(bytes)
	if err == nil {
		p.stats.DriverAllocations++
		home.addSegment(address, bytes)
	}
	return err
}

// Free caches a block that Alloc returned.
func (p *Pool) Free(block *prim.Memory) {
	loan := p.lent[block.Address]
	if loan.block.Value() != block {
		panic(&prim.Error{
			Op: "Free", Err: errors.New("the block is already free, or belongs to another device"),
		})
	}
	p.takeBack(loan.span)
}

func (p *Pool) takeBack(s *span) {
	delete(p.lent, s.address)
	p.stats.InUse -= s.bytes
	s.restore()
}

// Trim gives every segment without a reachable block back to the driver.
func (p *Pool) Trim() error {
	p.collect()
	p.isFull = false
	return p.release()
}

func (p *Pool) release() (err error) {
	for _, segment := range append(p.small.dropUnusedSegments(), p.large.dropUnusedSegments()...) {
		err = cmp.Or(err, p.driver.Release(segment.address))
	}
	return err
}

// collect takes back the blocks that have become unreachable.
func (p *Pool) collect() {
	runtime.GC()
	for _, loan := range p.lent {
		if loan.block.Value() == nil {
			p.takeBack(loan.span)
		}
	}
	p.stats.Collections++
	p.collected = p.stats
}

func (p *Pool) exhausted(bytes int) error {
	const mib = 1 << 20
	stats := p.Stats()
	return fmt.Errorf("%w: asked for %.1f MiB, with %.1f MiB in use of the device's %.1f MiB, "+
		"and %.1f MiB free in gaps that are too small", prim.ErrOutOfMemory, float64(bytes)/mib,
		float64(stats.InUse)/mib, float64(stats.Capacity)/mib, float64(stats.Cached)/mib)
}
