package grad_test

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

const mebibyte = 1 << 20

func heapBytes() int {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func liveHeap() int {
	runtime.GC()
	return heapBytes()
}

func TestInferenceThatFreesNothingStaysBounded(t *testing.T) {
	w, x := grad.NewParameter(tensor.Ones(1<<14)), tensor.Ones(1<<14)
	before := liveHeap()
	for range 2000 { // 250 MB in all
		_ = x.Mul(w.Value()).Neg()
	}
	if grown := liveHeap() - before; grown > 4*mebibyte {
		t.Errorf("the heap grew by %d bytes", grown)
	}
}

func TestLoopUnderInferHoldsWhatIsAlive(t *testing.T) {
	for _, elements := range []int{16, 1 << 12, 1 << 18} {
		steps, before := 1<<27/max(elements, 512), liveHeap()
		y := grad.Infer(func(x *tensor.Tensor) *tensor.Tensor {
			first := x.AddScalar(1)
			for range steps {
				x = x.AddScalar(1)
			}
			if grown := liveHeap() - before; grown > 48*mebibyte {
				t.Errorf("%d steps on %d elements hold %d bytes", steps, elements, grown)
			}
			return x.Sub(first)
		}, tensor.Zeros(elements))
		expect.Values(t, tensor.Stack(0, y.Amin(), y.Amax()), float64(steps-1), float64(steps-1))
	}
}

func TestGoroutinesThatServeTakeTurnsUnderAMemoryLimit(t *testing.T) {
	const goroutines, layers, room = 16, 40, 160 * mebibyte // each holds 20 MiB or more at its end
	before := liveHeap()
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(before + room)))
	var holding, most atomic.Int64
	var group sync.WaitGroup
	for i := range goroutines {
		group.Go(func() {
			x := tensor.Full(float64(i), 1).Expand(1<<17 + i<<13)
			sum := grad.Infer(func(x *tensor.Tensor) *tensor.Tensor {
				var skips []*tensor.Tensor
				for range layers {
					x = x.AddScalar(2).SubScalar(1)
					skips = append(skips, x)
					most.Store(max(most.Load(), holding.Add(int64(4*x.Numel()))))
					runtime.Gosched()
				}
				defer holding.Add(-int64(4 * x.Numel() * layers))
				for _, skip := range skips {
					x = x.Add(skip)
				}
				return x
			}, x)
			want := float64((layers+1)*i + layers*(layers+3)/2)
			expect.Values(t, tensor.Stack(0, sum.Amin(), sum.Amax()), want, want)
		})
	}
	group.Wait()
	if most.Load() > room {
		t.Errorf("they held %d MiB at once", most.Load()/mebibyte)
	}
}
