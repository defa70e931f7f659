package cpu

import (
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/strut/strut/internal/prim"
)

// heap is what the latest collection means for inference.
var heap struct {
	patience atomic.Int64 // how much watched memory may grow before the next collection
	room     atomic.Int64 // what GOMEMLIMIT leaves for watched and idle blocks, or 0 if unknown
	// scanned is the live memory with pointers. Between collections Go's figure counts garbage too.
	scanned atomic.Int64
}

func measureHeap() {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}, {Name: "/gc/gomemlimit:bytes"},
	}
	metrics.Read(samples)
	live := int64(samples[0].Value.Uint64())
	scanned := int64(samples[1].Value.Uint64())
	limit := int64(samples[2].Value.Uint64())
	fitHeadroom(limit)
	other := max(0, live-watched.bytes.Load()-idleBytes.Load())
	room := max(1, limit-other)
	heap.room.Store(room)
	heap.scanned.Store(scanned)
	// Most of the other memory is weights, and garbage stays a small share of them.
	heap.patience.Store(min(patienceFactor*scanned, scanned+other/8, room/8))
}

// exceeds reports whether bytes is over a share of the room.
func exceeds(bytes int64, share float64) bool {
	room := heap.room.Load()
	return room > 0 && float64(bytes) > max(share*float64(room), 4*leastPatience)
}

// makeRoom hands the idle blocks to the collector if a new one would come near the limit.
func makeRoom(bytes int) {
	if exceeds(watched.bytes.Load()+idleBytes.Load()+int64(bytes), 2.0/3) {
		dropIdle(0)
	}
}

// leader is the one inference that goes on while memory is short.
var leader struct {
	sync.Mutex
	inference *prim.Inference
	lastSeen  time.Time
}

// waitForRoom lets inferences take turns while together they hold over a third of the room. A
// leader that stops allocating loses its turn, since it may be waiting for one of the others.
func waitForRoom(inference *prim.Inference, bytes int) {
	const stalled = time.Second
	leads := func() bool {
		leader.Lock()
		defer leader.Unlock()
		current := leader.inference
		if current != nil && current != inference &&
			!current.Ended.Load() && time.Since(leader.lastSeen) < stalled {
			return false
		}
		leader.inference, leader.lastSeen = inference, time.Now()
		return true
	}
	for exceeds(watched.bytes.Load()+int64(bytes), 1.0/3) && !leads() {
		time.Sleep(time.Millisecond)
	}
}
