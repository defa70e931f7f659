package cpu

import (
	"runtime"
	"sync/atomic"
)

// Go collects each time the heap has doubled, which suits tensors badly at both ends. A small heap
// doubles every few ops, and collecting then takes longer than they do. A heap of weights or data
// doubles so late that each result lands in memory that has left the cache, or was never touched.
// This file evens out the pace.

// headroom makes a small heap look larger to the collector. It is never touched, so the system
// gives it no pages.
var headroom = make([]byte, 16<<20) //nolint:unused // it only has to be reachable

const (
	// Only blocks from pacedBytes on count toward an early collection.
	pacedBytes = 4 << 10
	// leastTurnover is the least that is allocated between early collections. It fits in a cache.
	leastTurnover = 12 << 20
	// Up to cheapScan bytes with pointers, a collection costs less than missing the cache would.
	cheapScan    = 1 << 20
	mostSetbacks = 10
)

var pace struct {
	allocated atomic.Int64 // in large new blocks, since the last collection
	// setbacks counts the early collections in a row that found little. Each doubles the wait, so
	// that loading a model or recording a deep graph starts few.
	setbacks atomic.Int64
}

// turnover returns how much to allocate before an early collection. It soon outgrows Go's own pace
// if collecting is not cheap. More cores make ops faster, but hardly a short collection.
func turnover(scanned int64, cores int, setbacks int64) int64 {
	cost := max(1, float64(scanned)/cheapScan)
	bytes := leastTurnover * cost * cost * float64(cores+1) / 2
	return int64(min(bytes, 1<<50)) << setbacks
}

// collectEarly comes before a new block is allocated. After a collection Go hands out the same
// addresses again, so results that nobody keeps go round in a few megabytes.
func collectEarly(bytes int) {
	if bytes < pacedBytes {
		return
	}
	defer pace.allocated.Add(int64(bytes))
	allocated := pace.allocated.Load()
	if allocated < leastTurnover/2 { // asking for the number of cores takes a lock
		return
	}
	allowed := turnover(heap.scanned.Load(), runtime.GOMAXPROCS(0), pace.setbacks.Load())
	isDue := allocated+int64(bytes) > allowed && allocated >= allowed/2
	if !isDue || !watched.collecting.TryLock() {
		return
	}
	defer watched.collecting.Unlock()
	pace.allocated.Store(0)
	before := measureLitter()
	if before.percent < 0 || before.percent > 100 { // the program has chosen to collect less
		return
	}
	forceCollection()
	if found := before.live + before.bytes - measureLitter().live; found >= allocated/4 {
		pace.setbacks.Store(0)
	} else {
		pace.setbacks.Store(min(pace.setbacks.Load()+1, mostSetbacks))
	}
}
