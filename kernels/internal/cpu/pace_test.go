package cpu

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/strut/strut/internal/prim"
)

// collectionsDuring runs fn on one core, where Go's own pace would start no collection.
func collectionsDuring(percent int, fn func()) int {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(percent))
	defer runtime.KeepAlive(unzeroed(256 << 20))
	dropIdle(0)
	forceCollection()
	awaitFinalizers()
	heap.scanned.Store(0) // whatever other tests have left
	pace.payback.Store(0)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return int(after.NumGC - before.NumGC)
}

func TestDroppedBlocksGoRoundBesideALargeHeap(t *testing.T) {
	const blocks = 40
	addresses := map[uintptr]bool{}
	drop := func() {
		for range blocks {
			addresses[uintptr(Backend.Alloc(1<<20).Host)] = true
		}
	}
	if collectionsDuring(100, drop); len(addresses) == blocks {
		t.Errorf("%d blocks lay at %d addresses", blocks, len(addresses))
	}
	if n := collectionsDuring(-1, drop); n > 0 {
		t.Errorf("there were %d collections with GOGC=off", n)
	}
}

func TestKeptBlocksStartFewCollections(t *testing.T) {
	var kept []*prim.Memory
	if n := collectionsDuring(100, func() {
		for range 200 {
			kept = append(kept, Backend.Alloc(1<<20))
		}
	}); n > 5 {
		t.Errorf("%d MiB took %d collections", len(kept), n)
	}
}

func TestAHeapOfManyPointersKeepsGosPace(t *testing.T) {
	for _, scanned := range []int64{1 << 20, 1 << 26, 1 << 40} {
		if bytes := turnover(scanned); bytes < 10*float64(scanned) {
			t.Errorf("%d bytes are scanned for every %g allocated", scanned, bytes)
		}
	}
}

func TestOnlyQuickAndFruitfulCollectionsKeepThePace(t *testing.T) {
	const all, quick = leastTurnover, 200 * time.Microsecond
	if bytes := paybackAfter(quick, all, all); bytes > all {
		t.Errorf("a good collection put the next off for %d bytes", bytes)
	}
	for _, bytes := range []int64{paybackAfter(time.Hour, all, all), paybackAfter(quick, all, -5)} {
		if bytes != 4*all {
			t.Errorf("a poor collection put the next off for %d bytes", bytes)
		}
	}
}

func TestATightMemoryLimitEndsTheHeadroom(t *testing.T) {
	collect := func() int64 {
		forceCollection()
		awaitFinalizers()
		return measureLitter().live
	}
	dropIdle(0)
	collect()
	headroom.Store(new([headroomBytes]byte))
	roomy := collect()
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(4 * headroomBytes))
	measureHeap()
	if freed := roomy - collect(); freed < headroomBytes/2 {
		t.Errorf("the limit freed only %d bytes", freed)
	}
}
