package parallel

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Waking a parked goroutine takes tens of microseconds, as long as many loops last, so a
	// thread spins first.
	spinTime = 300 * time.Microsecond
	// After this long a spinning thread offers its core to others, in case the one it waits
	// for shares that core.
	yieldAfter = 15 * time.Microsecond
)

type worker struct {
	index  int
	parked atomic.Bool
	wake   chan struct{}
}

var pool struct {
	workers atomic.Pointer[[]*worker]
	growing sync.Mutex
	procs   atomic.Int64 // GOMAXPROCS as of the latest loop
}

// wakeWorkers finds helpers for j. A worker that is awake counts as one, unless another job may
// be keeping it busy.
func (j *job) wakeWorkers(wanted, procs int) {
	if pool.procs.Load() != int64(procs) {
		pool.procs.Store(int64(procs))
	}
	needsAll := wanted >= procs-1
	for _, w := range startWorkers(procs - 1) {
		if wanted == 0 {
			return
		}
		if w.parked.Load() && w.parked.CompareAndSwap(true, false) {
			w.wake <- struct{}{}
		} else if !needsAll && j.hasCompany(procs) { // asked each time: a worker just woken may have started a job
			continue
		}
		wanted--
	}
}

func (j *job) hasCompany(procs int) bool {
	for i := range min(procs, len(jobs)) {
		if other := &jobs[i]; other != j && other.reserved.Load() {
			return true
		}
	}
	return false
}

// startWorkers returns the first n workers, starting any that are missing.
func startWorkers(n int) []*worker {
	if started := pool.workers.Load(); started != nil && len(*started) >= n {
		return (*started)[:n]
	}
	pool.growing.Lock()
	defer pool.growing.Unlock()
	var workers []*worker
	if started := pool.workers.Load(); started != nil {
		workers = *started
	}
	for len(workers) < n {
		w := &worker{index: len(workers), wake: make(chan struct{}, 1)}
		workers = append(workers, w)
		go w.serve()
	}
	pool.workers.Store(&workers)
	return workers[:n]
}

func (w *worker) serve() {
	var j *job
	found := func() bool { j = w.findJob(); return j != nil }
	for {
		if !spinUntil(found) {
			w.park()
			continue
		}
		for chunk, ok := j.takeLast(); ok; chunk, ok = j.takeLast() {
			j.run(chunk)
		}
	}
}

func (w *worker) findJob() *job {
	procs := int(pool.procs.Load())
	if w.index >= procs-1 {
		return nil
	}
	for i := range min(procs, len(jobs)) {
		if !isEmpty(jobs[i].unstarted.Load()) {
			return &jobs[i]
		}
	}
	return nil
}

func (w *worker) park() {
	w.parked.Store(true)
	if w.findJob() != nil && w.parked.CompareAndSwap(true, false) {
		return
	}
	<-w.wake
}

// spinUntil polls ready for at most spinTime and returns its last answer.
func spinUntil(ready func() bool) bool {
	if ready() {
		return true
	}
	start := time.Now()
	for {
		for range 1024 {
			if ready() {
				return true
			}
		}
		switch waited := time.Since(start); {
		case waited > spinTime:
			return false
		case waited > yieldAfter:
			yieldCore()
		}
	}
}
