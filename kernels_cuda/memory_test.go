//go:build cuda

package kernels_cuda

import (
	"testing"

	"github.com/strut/strut/kernels_cuda/internal/pool"
)

func TestCacheGivesWayBeforeTheDeviceIsFull(t *testing.T) {
	d := newTrial(t).gpu
	usual := d.pool
	defer func() { d.pool = usual }()
	capacity := usual.Stats().Capacity
	for headroom, wantCached := range map[int64]int64{0: 1 << 20, capacity: 0} {
		d.pool = pool.New(driverMemory{d, headroom}, capacity)
		d.Free(d.Alloc(1 << 20))
		block := d.Alloc(4 << 20)
		if cached := d.MemoryStats().Cached; cached != wantCached {
			t.Errorf("with a headroom of %d, %d bytes are cached, want %d",
				headroom, cached, wantCached)
		}
		d.Free(block)
		if err := d.ReleaseCache(); err != nil {
			t.Fatal(err)
		}
	}
}
