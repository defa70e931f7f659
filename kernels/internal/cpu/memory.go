package cpu

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

const (
	// Up to tinyBytes the Go allocator is faster than a pool. Above, its blocks
	// start on cache lines.
	tinyBytes = 512
	// Up to clearedBytes clearing a block costs little, since that also brings it into the cache.
	clearedBytes = 32 << 10
	// leadBytes come before a larger block: one cache line.
	leadBytes = 64
	// classReach is how many larger classes may serve a request: half as much again, at most.
	classReach = 4
	// A freed block stays in the pool until the clock has advanced by maxAge. That takes two
	// of Go's own collections, or sixteen of the frequent ones that this package starts.
	maxAge, agePerCollection, agePerForcedCollection = 16, 8, 1
)

func (backend) Alloc(bytes int) *prim.Memory {
	switch {
	case bytes <= 16:
		return allocTiny[[2]uint64]()
	case bytes <= 64:
		return allocTiny[[8]uint64]()
	case bytes <= 256:
		return allocTiny[[32]uint64]()
	case bytes <= tinyBytes:
		return allocTiny[[tinyBytes / 8]uint64]()
	}
	needRoomFor(bytes)
	if block := takeIdle(bytes); block != nil {
		return block
	}
	collectEarly(bytes)
	return newBlock(bytes)
}

// needRoomFor refuses a block for which the runtime would end the process.
func needRoomFor(bytes int) {
	if uint64(bytes) > machineBytes() {
		panic(&prim.Error{
			Op: "Alloc", Err: fmt.Errorf("%w on cpu: %d bytes is more than this machine can hold",
				prim.ErrOutOfMemory, bytes),
		})
	}
}

func newBlock(bytes int) *prim.Memory {
	_, size := prim.SizeClass(bytes)
	if size <= clearedBytes {
		return &prim.Memory{Host: pointer(make([]byte, size)), Bytes: size}
	}
	return &prim.Memory{Host: pointer(unzeroed(size)), Bytes: size}
}

// unzeroed is make without the clearing, which takes as long as a simple op does. The standard
// library has such memory only as the spare room of a string builder, past the string and thus
// free to change. The bytes may be left from anything in the process, so a kernel must write all
// of its result.
func unzeroed(size int) []byte {
	var b strings.Builder
	b.Grow(leadBytes + size)
	b.Write(make([]byte, leadBytes))
	whole := unsafe.Slice(unsafe.StringData(b.String()), leadBytes+size)
	preferHugePages(whole)
	return whole[leadBytes:]
}

// allocationOf returns what Go allocated for a block from unzeroed.
func allocationOf(block *prim.Memory) *byte { return (*byte)(unsafe.Add(block.Host, -leadBytes)) }

// allocTiny makes one allocation of a header and its Data. The sizes in use fill Go's size classes.
func allocTiny[Data any]() *prim.Memory {
	block := new(struct {
		prim.Memory
		data Data
	})
	block.Host, block.Bytes = unsafe.Pointer(&block.data), int(unsafe.Sizeof(block.data))
	return &block.Memory
}

func (backend) Free(block *prim.Memory) {
	if block.Owner == collector {
		runtime.SetFinalizer(allocationOf(block), nil)
		block.Owner = nil
		unwatch(block.Bytes)
	}
	if block.Owner == nil && block.Bytes > tinyBytes {
		shelve(block)
	}
}

func shelve(block *prim.Memory) {
	class, _ := prim.SizeClass(block.Bytes)
	shelves[class].put(block)
}

// takeIdle returns a block from the pool that suits a request, or nil.
func takeIdle(bytes int) *prim.Memory {
	class, _ := prim.SizeClass(bytes)
	for c := class; c <= min(class+classReach, len(shelves)-1); c++ {
		if block := shelves[c].take(); block != nil {
			return block
		}
	}
	return nil
}

// A shelf is a stack of the freed blocks of one size class. The top is likeliest to be in a cache.
type shelf struct {
	sync.Mutex
	count  atomic.Int32 // len(blocks), for looking without the lock
	blocks []idleBlock
	_      [24]byte // keeps neighbours off each other's cache lines
}

type idleBlock struct {
	*prim.Memory
	since uint64 // by the clock
}

var (
	shelves   [prim.SizeClasses]shelf
	idleBytes atomic.Int64
	clock     atomic.Uint64
)

// The headroom is taken at the start, when it gets fresh pages and nobody takes it for a leak.
func init() {
	headroom.Store(new([headroomBytes]byte))
	measureHeap()
	ageAfterCollection()
}

func (s *shelf) take() *prim.Memory {
	if s.count.Load() == 0 {
		return nil
	}
	s.Lock()
	defer s.Unlock()
	top := len(s.blocks) - 1
	if top < 0 {
		return nil
	}
	block := s.blocks[top].Memory
	s.blocks = slices.Delete(s.blocks, top, top+1)
	s.count.Add(-1)
	idleBytes.Add(-int64(block.Bytes))
	return block
}

func (s *shelf) put(block *prim.Memory) {
	s.Lock()
	defer s.Unlock()
	s.blocks = append(s.blocks, idleBlock{block, clock.Load()})
	s.count.Add(1)
	idleBytes.Add(int64(block.Bytes))
}

// dropIdle hands the blocks that have been idle for age or longer to the collector.
func dropIdle(age uint64) {
	for i := range shelves {
		if s := &shelves[i]; s.count.Load() > 0 {
			s.drop(age)
		}
	}
}

func (s *shelf) drop(age uint64) {
	s.Lock()
	defer s.Unlock()
	now := clock.Load()
	s.blocks = slices.DeleteFunc(s.blocks, func(b idleBlock) bool {
		old := b.since+age <= now
		if old {
			idleBytes.Add(-int64(b.Bytes))
		}
		return old
	})
	s.count.Store(int32(len(s.blocks)))
}

// ageAfterCollection advances the clock after each collection from now on. It takes a finalizer,
// since a cleanup can be stranded when GOMAXPROCS falls.
func ageAfterCollection() {
	runtime.SetFinalizer(new(prim.Memory), func(*prim.Memory) {
		measureHeap()
		pace.allocated.Store(0)
		if watched.forced.Swap(false) {
			clock.Add(agePerForcedCollection)
		} else {
			clock.Add(agePerCollection)
			pace.payback.Store(pace.payback.Load() / 2)
		}
		dropIdle(maxAge)
		ageAfterCollection()
	})
}

func (backend) Upload(dst prim.View, src []byte) {
	copyBytes(slice[byte](start(dst), dst.Numel*dst.DType.Size()), src)
}

func (backend) Download(dst []byte, src prim.View) error {
	copyBytes(dst, slice[byte](start(src), src.Numel*src.DType.Size()))
	return nil
}

func copyBytes(dst, src []byte) {
	const grain = 4 * cheapGrain
	if n := min(len(dst), len(src)); n > grain {
		parallel.For(n, grain, func(lo, hi int) { copy(dst[lo:hi], src[lo:hi]) })
		return
	}
	copy(dst, src)
}
