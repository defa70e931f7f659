package pool

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/strut/strut/internal/prim"
)

const mib = 1 << 20

// ledger is a driver that only keeps count.
type ledger struct {
	sizes            map[uint64]int
	next             uint64
	room, used, peak int
}

func (l *ledger) Reserve(bytes int) (uint64, error) {
	if l.used+bytes > l.room {
		return 0, prim.ErrOutOfMemory
	}
	l.next++
	l.sizes[l.next] = bytes
	l.used += bytes
	l.peak = max(l.peak, l.used)
	return l.next, nil
}

func (l *ledger) Release(address uint64) error {
	l.used -= l.sizes[address]
	delete(l.sizes, address)
	return nil
}

func newPool(room int) (*Pool, *ledger) {
	driver := &ledger{sizes: map[uint64]int{}, room: room}
	return New(driver, int64(room)), driver
}

func alloc(t *testing.T, p *Pool, bytes int) *prim.Memory {
	t.Helper()
	block, err := p.Alloc(bytes)
	if err != nil || block.Bytes < bytes {
		t.Fatalf("Alloc(%d) = %v, %v", bytes, block, err)
	}
	return block
}

func TestFreedBlocksAreReused(t *testing.T) {
	p, _ := newPool(64 * mib)
	p.Free(alloc(t, p, 4096))
	block := alloc(t, p, 3800)
	want := prim.MemoryStats{
		InUse: 4096, PeakInUse: 4096, Capacity: 64 * mib, Allocations: 2, DriverAllocations: 1,
	}
	if got := p.Stats(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	runtime.KeepAlive(block)
}

func TestFreeingNothingStaysBounded(t *testing.T) {
	p, driver := newPool(1024 * mib)
	kept := alloc(t, p, mib)
	for range 1000 {
		if alloc(t, p, mib).Address == kept.Address {
			t.Fatal("a reachable block was handed out again")
		}
	}
	if driver.peak > 70*mib {
		t.Errorf("reserved %d MiB", driver.peak/mib)
	}
	for range 4 * spareBlocks {
		alloc(t, p, 1)
	}
	if len(driver.sizes) > spareBlocks+100 {
		t.Errorf("reserved %d blocks", len(driver.sizes))
	}
}

func TestOutOfMemoryCollectsReleasesAndGoesOn(t *testing.T) {
	p, driver := newPool(64 * mib)
	kept := alloc(t, p, 32*mib)
	alloc(t, p, 8*mib)
	p.Free(alloc(t, p, 16*mib))
	p.Free(alloc(t, p, 30*mib)) // fits only once both of those have gone back

	_, err := p.Alloc(40 * mib)
	if !errors.Is(err, prim.ErrOutOfMemory) ||
		!strings.Contains(err.Error(), "40.0 MiB, with 32.0 MiB in use of the device's 64.0 MiB") {
		t.Errorf("got %v", err)
	}
	p.Free(kept)
	alloc(t, p, 40*mib)
	if err := p.Trim(); err != nil || driver.used != 0 {
		t.Errorf("Trim left %d bytes, %v", driver.used, err)
	}
}

func TestUncachedBlocksAreExactAndNew(t *testing.T) {
	p, driver := newPool(mib)
	p.Uncached = true
	first := alloc(t, p, 12)
	p.Free(first)
	if second := alloc(t, p, 12); second.Address == first.Address || driver.used != 12 {
		t.Errorf("got %+v after %+v, with %d bytes reserved", second, first, driver.used)
	}
}
