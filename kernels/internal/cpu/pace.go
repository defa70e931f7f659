package cpu

import (
	"runtime"
	"sync/atomic"
	"time"
)

// Go collects each time the heap has doubled, which suits tensors badly at both ends. A small heap
// doubles every few ops, and collecting then takes longer than they do. A heap of weights or data
// doubles so late that each result lands in memory that has left the cache, or was never touched.
// This file evens out the pace.

// headroom makes a small heap look larger to the collector. It is never touched, so the system
// gives it no pages.
var headroom atomic.Pointer[[headroomBytes]byte]

// fitHeadroom gives up the headroom for good under a tight GOMEMLIMIT. It counts toward the limit,
// so it would make the collector run more often, or all the time.
func fitHeadroom(limit int64) {
	if limit < 16*headroomBytes {
		headroom.Store(nil)
	}
}

const (
	headroomBytes = 16 << 20
	// Only blocks from pacedBytes on count toward an early collection.
	pacedBytes = 4 << 10
	// leastTurnover is the least that is allocated between early collections. It fits in a cache.
	leastTurnover = 12 << 20
	// Larger blocks miss the cache anyway, so leastBlocks of them share the cost of a collection.
	leastBlocks = 3
	// Up to cheapScan bytes with pointers, a collection costs less than missing the cache would.
	cheapScan = 1 << 20
	// Writing so many bytes to the cache and not to main memory gains a second.
	bytesPerSecondGained = 20e9
)

var pace struct {
	allocated atomic.Int64 // in large new blocks, since the last collection
	// payback is how much must be allocated for an early collection to be worth its time, going by
	// the last one. Each of Go's own collections halves it, so that one is tried again.
	payback atomic.Int64
}

// turnover returns the least to allocate before an early collection. It soon outgrows Go's own pace
// if there is much to scan.
func turnover(scanned int64) float64 {
	cost := max(1, float64(scanned)/cheapScan)
	return leastTurnover * cost * cost
}

// paybackAfter judges a collection that found so much garbage. While a model is loaded or a deep
// graph recorded it finds little, and on a busy machine it takes long.
func paybackAfter(took time.Duration, allocated, found int64) int64 {
	const mostGrowth = 4 // so that one slow collection does not end them
	share := float64(min(max(found, 1), allocated)) / float64(allocated)
	bytes := took.Seconds() * bytesPerSecondGained / share
	return int64(min(bytes, mostGrowth*float64(allocated)))
}

// collectEarly comes before a new block is allocated. After a collection Go hands out the same
// addresses again, so results that nobody keeps go round in a few megabytes.
func collectEarly(bytes int) {
	if bytes < pacedBytes {
		return
	}
	defer pace.allocated.Add(int64(bytes))
	allocated := pace.allocated.Load()
	size := float64(bytes)
	allowed := max(turnover(heap.scanned.Load()), float64(pace.payback.Load()), leastBlocks*size)
	if float64(allocated)+size <= allowed || !watched.collecting.TryLock() {
		return
	}
	defer watched.collecting.Unlock()
	pace.allocated.Store(0)
	if runtime.GOMAXPROCS(0) > 1 { // stopping several cores costs more than the cache gains
		return
	}
	before, began := measureLitter(), time.Now()
	if before.percent < 0 || before.percent > 100 { // the program has chosen to collect less
		return
	}
	forceCollection()
	took, found := time.Since(began), before.live+before.bytes-measureLitter().live
	pace.payback.Store(paybackAfter(took, allocated, found))
}
