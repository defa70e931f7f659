package cpu

import (
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// Each op leaves a few small objects, and Go lets such garbage grow as large as the live heap. If
// that is mostly weights, a long generation would double a model's memory. Weights cost a
// collection nothing, so an inference starts one much earlier.

var (
	started        = time.Now()
	litterMeasured atomic.Int64 // when, since started
)

func collectLitter() {
	const (
		interval = 10 * time.Millisecond
		// Litter may reach 1/liveShare of the live heap, and scanFactor times what a collection scans.
		liveShare, scanFactor = 8, 8
	)
	now, last := int64(time.Since(started)), litterMeasured.Load()
	if now-last < int64(interval) || !litterMeasured.CompareAndSwap(last, now) {
		return
	}
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"},
		{Name: "/gc/scan/total:bytes"}, {Name: "/gc/gogc:percent"},
	}
	metrics.Read(samples)
	held, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	allowed := max(live/liveShare, scanFactor*samples[2].Value.Uint64())
	isTuned := samples[3].Value.Uint64() != 100 // the program has chosen its own balance
	if !isTuned && held > live+allowed && watched.collecting.TryLock() {
		defer watched.collecting.Unlock()
		collect()
	}
}
