package parallel

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"
)

func setProcs(t *testing.T, procs int) {
	old := runtime.GOMAXPROCS(procs)
	t.Cleanup(func() { runtime.GOMAXPROCS(old) })
}

func TestChunksDependOnlyOnSizeAndGrain(t *testing.T) {
	for _, procs := range []int{1, 2, 16, 3} {
		setProcs(t, procs)
		for _, n := range []int{0, 1, 7, 64, 1000} {
			for _, grain := range []int{1, 7, 64, 5000} {
				calls := make([]int, Chunks(n, grain))
				For(n, grain, func(lo, hi int) {
					if lo%grain != 0 || hi != min(lo+grain, n) {
						t.Errorf("For(%d, %d) ran [%d, %d)", n, grain, lo, hi)
					}
					calls[lo/grain]++
				})
				for chunk, count := range calls {
					if count != 1 {
						t.Fatalf("For(%d, %d) on %d cores ran chunk %d %d times",
							n, grain, procs, chunk, count)
					}
				}
			}
		}
	}
}

func TestNestedFromManyGoroutines(t *testing.T) {
	setProcs(t, 4)
	var total atomic.Int64
	var callers sync.WaitGroup
	for range 64 {
		callers.Go(func() {
			for range 20 {
				For(8, 1, func(int, int) {
					For(100, 9, func(lo, hi int) { total.Add(int64(hi - lo)) })
				})
			}
		})
	}
	callers.Wait()
	if got, want := total.Load(), int64(64*20*8*100); got != want {
		t.Errorf("covered %d elements, want %d", got, want)
	}
}

// meet runs n chunks that each wait for all the others to start, so it returns only if n
// goroutines take part.
func meet(t *testing.T, n int, then func(chunk int)) {
	if runtime.GOARCH == "wasm" {
		t.Skip("wasm has one thread")
	}
	setProcs(t, n)
	var started sync.WaitGroup
	started.Add(n)
	For(n, 1, func(lo, _ int) {
		started.Done()
		started.Wait()
		then(lo)
	})
}

func TestUsesEveryCoreThenParks(t *testing.T) {
	meet(t, 2, func(int) {})
	meet(t, 64, func(int) {})
	awaitParking()
	meet(t, 64, func(int) {})
}

func awaitParking() {
	for _, w := range *pool.workers.Load() {
		for !w.parked.Load() {
			time.Sleep(time.Millisecond)
		}
	}
}

// Like meet, it returns only if every core takes part.
func TestNestedLoopsUseEveryCore(t *testing.T) {
	const outer, inner = 4, 4
	meet(t, outer*inner, func(int) {})
	awaitParking()
	var started sync.WaitGroup
	started.Add(outer * inner)
	For(outer, 1, func(int, int) {
		For(inner, 1, func(int, int) {
			started.Done()
			started.Wait()
		})
	})
}

func TestWorkerPanicReachesCaller(t *testing.T) {
	want := errors.New("from a worker")
	defer func() {
		if got, _ := recover().(error); !errors.Is(got, want) && !t.Skipped() {
			t.Errorf("recovered %v, want %v", got, want)
		}
	}()
	meet(t, 2, func(chunk int) {
		if chunk == 1 {
			panic(want)
		}
	})
}

func TestScratchIsSizedAndAligned(t *testing.T) {
	for _, n := range []int{0, 1, 16, 17, 1000, 1 << 16} {
		s := Borrow(n)
		if address := uintptr(unsafe.Pointer(unsafe.SliceData(s.Data))); len(s.Data) != n || address%64 != 0 {
			t.Errorf("Borrow(%d) has %d elements at %#x", n, len(s.Data), address)
		}
		s.Return()
	}
}

// BenchmarkHandOver is what it costs to share two chunks of a microsecond each.
func BenchmarkHandOver(b *testing.B) {
	for b.Loop() {
		For(2, 1, func(_, _ int) {
			for began, spent := time.Now(), time.Duration(0); spent < time.Microsecond; {
				spent = time.Since(began)
			}
		})
	}
}
