// Package parallel spreads loops over the processor's cores and lends them scratch memory.
package parallel

import (
	"math"
	"runtime"
	"sync/atomic"
)

// For calls body(lo, hi) once for each chunk [0, grain), [grain, 2·grain), … of [0, n), and returns
// when all are done. The chunks never depend on GOMAXPROCS, so partial results stored at index
// lo/grain and combined in order have the same bits on any number of cores. A chunk should be worth
// at least a few microseconds; a grain below 1 counts as 1.
//
// For may be nested and called from many goroutines. If body panics, For panics with the same value
// in the caller's goroutine, after every running chunk has ended.
func For(n, grain int, body func(lo, hi int)) {
	grain = max(grain, 1)
	chunks := Chunks(n, grain)
	if chunks > 1 && chunks <= math.MaxInt32 {
		procs := runtime.GOMAXPROCS(0)
		if j := reserveJob(procs); j != nil {
			j.n, j.grain, j.body = n, grain, body
			j.share(chunks, procs)
			return
		}
	}
	for lo := 0; lo < n; lo += grain {
		body(lo, lo+min(grain, n-lo))
	}
}

// Chunks is the number of times that For(n, grain, body) calls body.
func Chunks(n, grain int) int {
	if n <= 0 {
		return 0
	}
	return (n-1)/max(grain, 1) + 1
}

// A job is one running call of For. Jobs are reused, so a worker may read the plain fields only
// while it holds a chunk.
type job struct {
	// Idle workers poll unstarted, so any other write to its cache line would have to win it back.
	unstarted atomic.Uint64 // the chunks [low half, high half)
	_         [linePair - 8]byte

	pending  atomic.Int64 // chunks not yet finished, plus callerSleeps
	panicked atomic.Pointer[any]
	finished chan struct{} // wakes a caller that sleeps
	n, grain int
	body     func(lo, hi int)
	_        [linePair - 48]byte

	reserved atomic.Bool
	_        [linePair - 4]byte
}

const (
	linePair     = 128 // bytes that a processor fetches together
	callerSleeps = 1 << 40
)

var jobs [32]job

// reserveJob returns nil when there are already enough loops running to keep the cores busy.
func reserveJob(procs int) *job {
	if procs == 1 {
		return nil
	}
	for i := range min(procs, len(jobs)) {
		if j := &jobs[i]; !j.reserved.Load() && j.reserved.CompareAndSwap(false, true) {
			if j.finished == nil {
				j.finished = make(chan struct{}, 1)
			}
			return j
		}
	}
	return nil
}

// share offers the chunks to the workers, runs those that nobody has started, and
// waits for the rest.
func (j *job) share(chunks, procs int) {
	j.pending.Store(int64(chunks))
	j.unstarted.Store(uint64(chunks)<<32 | 1) // The caller keeps the first, or quick workers could leave it idle.
	j.wakeWorkers(chunks-1, procs)

	for chunk, ok := 0, true; ok; chunk, ok = j.takeFirst() {
		j.run(chunk)
	}
	done := spinUntil(func() bool { return j.pending.Load() == 0 })
	if !done && j.pending.Add(callerSleeps) != callerSleeps {
		<-j.finished
	}

	panicked := j.panicked.Load()
	if j.body = nil; panicked != nil {
		j.panicked.Store(nil)
	}
	j.reserved.Store(false)
	if panicked != nil {
		panic(*panicked)
	}
}

// The caller takes chunks from the front and workers from the back, so that successive loops over
// the same data tend to find it in the same core's cache.
func (j *job) takeFirst() (chunk int, ok bool) {
	for {
		span := j.unstarted.Load()
		if isEmpty(span) {
			return 0, false
		}
		if j.unstarted.CompareAndSwap(span, span+1) {
			return int(uint32(span)), true
		}
	}
}

func (j *job) takeLast() (chunk int, ok bool) {
	for {
		span := j.unstarted.Load()
		if isEmpty(span) {
			return 0, false
		}
		if j.unstarted.CompareAndSwap(span, span-1<<32) {
			return int(span>>32) - 1, true
		}
	}
}

func isEmpty(span uint64) bool { return uint32(span) == uint32(span>>32) }

// run does one chunk.
func (j *job) run(chunk int) {
	defer func() {
		if r := recover(); r != nil {
			value := r // only a panic pays for the allocation
			j.panicked.CompareAndSwap(nil, &value)
		}
		if j.pending.Add(-1) == callerSleeps {
			j.finished <- struct{}{}
		}
	}()
	if j.panicked.Load() == nil {
		lo := chunk * j.grain
		j.body(lo, lo+min(j.grain, j.n-lo))
	}
}
