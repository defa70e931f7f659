package cpu

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/strut/strut/internal/prim"
)

// Go counts no references, so only a collection can tell that an inference is done with a
// tensor. AllocFor therefore puts a finalizer on each block, which brings it back to the pool,
// and starts a collection itself once enough may have become garbage. The finalizer is on the
// elements and not on their header, so it cannot run while a kernel holds a slice of them.

const (
	// leastPatience is the least that watched memory grows between two collections.
	leastPatience = 16 << 20
	// A collection takes time in proportion to the memory with pointers in it. Allocating
	// patienceFactor times that in between keeps it to a few hundredths of the arithmetic's time.
	patienceFactor = 32
)

// collector owns the blocks that are watched, until they are freed.
var collector = &prim.Owner{Name: "the collector"}

var watched struct {
	bytes atomic.Int64 // in blocks from AllocFor that have not come back
	low   atomic.Int64 // the least that bytes has been since the last collection
	// collecting is held during a collection, which makes others wait for its yield.
	collecting sync.Mutex
	forced     atomic.Bool // the latest collection was started here
}

func (c backend) AllocFor(inference *prim.Inference, bytes int) *prim.Memory {
	if bytes <= clearedBytes {
		return c.Alloc(bytes)
	}
	needRoomFor(bytes)
	waitForRoom(inference, bytes)
	block := takeIdle(bytes)
	if block == nil && collectionIsDue(bytes) {
		block = takeAfterCollection(bytes)
	}
	if block == nil {
		makeRoom(bytes)
		block = newBlock(bytes)
	}
	size := block.Bytes
	block.Owner = collector
	watched.bytes.Add(int64(size))
	runtime.SetFinalizer(allocationOf(block), func(allocation *byte) {
		unwatch(size)
		shelve(&prim.Memory{Host: unsafe.Add(unsafe.Pointer(allocation), leadBytes), Bytes: size})
	})
	return block
}

func unwatch(size int) {
	if left := watched.bytes.Add(-int64(size)); left < watched.low.Load() {
		watched.low.Store(left)
	}
}

func collectionIsDue(bytes int) bool {
	return watched.bytes.Load()-watched.low.Load()+int64(bytes) > max(leastPatience, heap.patience.Load())
}

func takeAfterCollection(bytes int) *prim.Memory {
	watched.collecting.Lock()
	defer watched.collecting.Unlock()
	if block := takeIdle(bytes); block != nil || !collectionIsDue(bytes) {
		return block
	}
	collect()
	return takeIdle(bytes)
}

// collect needs watched.collecting.
func collect() {
	forceCollection()
	awaitFinalizers()
	watched.low.Store(watched.bytes.Load())
}

func forceCollection() {
	watched.forced.Store(true)
	runtime.GC()
}

// awaitFinalizers gives up after a while, since the program's own finalizers may block.
func awaitFinalizers() {
	samples := []metrics.Sample{
		{Name: "/gc/finalizers/queued:finalizers"}, {Name: "/gc/finalizers/executed:finalizers"},
	}
	for began := time.Now(); time.Since(began) < 20*time.Millisecond; runtime.Gosched() {
		if metrics.Read(samples); samples[1].Value.Uint64() >= samples[0].Value.Uint64() {
			return
		}
	}
}
