//go:build cuda

package cuda_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

// emptied opens the GPU with an empty cache, and leaves it so.
func emptied(t *testing.T) tensor.Device {
	gpu := openGPU(t)
	expect.NoError(t, gpu.ReleaseCache())
	t.Cleanup(func() { expect.NoError(t, gpu.ReleaseCache()) })
	return gpu
}

func TestStatisticsFollowTensors(t *testing.T) {
	gpu := emptied(t)
	before := gpu.MemoryStats()
	x := tensor.Factory{Device: gpu}.Zeros(1 << 20)
	during := gpu.MemoryStats()
	runtime.KeepAlive(x)
	if during.InUse != before.InUse+4<<20 || during.PeakInUse < during.InUse || during.Allocations != before.Allocations+1 {
		t.Errorf("a tensor of 4 MiB took %+v to %+v", before, during)
	}
	expect.NoError(t, gpu.ReleaseCache())
	if after := gpu.MemoryStats(); after.InUse != before.InUse || after.Cached != before.Cached {
		t.Errorf("after it: %+v", after)
	}
}

func reserve(gpu tensor.Device, bytes int64) *tensor.Tensor {
	return tensor.Factory{Device: gpu, DType: tensor.Int64}.Zeros(int(bytes / 8))
}

func TestOutOfMemoryIsAnErrorAndTheProcessGoesOn(t *testing.T) {
	gpu := emptied(t)
	capacity := gpu.MemoryStats().Capacity
	kept := reserve(gpu, capacity/16)
	for _, bytes := range []int64{capacity - capacity/32, 100 * capacity} {
		err := tensor.Try(func() { reserve(gpu, bytes) })
		expect.Error(t, err, "cuda:0", "asked for", "MiB in use of the device's")
		if !errors.Is(err, tensor.ErrOutOfMemory) {
			t.Errorf("the cause of %v is not ErrOutOfMemory", err)
		}
	}
	if got := kept.Narrow(0, 0, 8).AddScalar(1).Sum().Item(); got != 8 {
		t.Errorf("afterwards the sum is %v", got)
	}
}

func TestLoopThatFreesNothingStaysBounded(t *testing.T) {
	gpu := emptied(t)
	capacity := gpu.MemoryStats().Capacity
	for range 48 {
		reserve(gpu, capacity/128)
		if stats := gpu.MemoryStats(); stats.InUse+stats.Cached > capacity/8 {
			t.Fatalf("memory has grown to %+v", stats)
		}
	}
}
