package cpu

import (
	"runtime/metrics"
	"sync/atomic"
)

// Each op leaves a few small objects, and Go lets such garbage grow as large as the live heap. If
// that is mostly weights, a long generation would double a model's memory. Weights cost a
// collection nothing, so an inference starts one much earlier.

// abandoned counts the bytes since the litter was last measured.
var abandoned atomic.Int64

func (backend) Abandon(bytes int) {
	const worthMeasuring = 1 << 20
	if abandoned.Add(int64(bytes)) < worthMeasuring || !watched.collecting.TryLock() {
		return
	}
	defer watched.collecting.Unlock()
	abandoned.Store(0)
	if measureLitter().isDue() {
		collect()
	}
}

// litter is the garbage on the heap, and what a collection would cost.
type litter struct {
	bytes, live, scanned int64
	percent              int64 // GOGC, negative if off
}

func measureLitter() litter {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"},
		{Name: "/gc/gogc:percent"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return litter{
		bytes: value(0) - value(1), live: value(1), scanned: heap.scanned.Load(), percent: value(2),
	}
}

// isDue leaves a heap alone that is slow to collect: if a quarter of it holds pointers, Go's own
// collection comes first. It also follows a program that has chosen to collect less.
func (l litter) isDue() bool {
	const least, liveShare, scanFactor = 4 << 20, 16, 4
	allowed := max(least, l.live/liveShare, scanFactor*l.scanned)
	return l.percent >= 0 && l.bytes*100/max(l.percent, 100) > allowed
}
