package pool

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/internal/prim"
)

const mib = 1 << 20

// ledger is a driver that only keeps count. Its segments touch, as a real one's may.
type ledger struct {
	sizes                      map[uint64]int64
	next                       uint64
	room, headroom, used, peak int64
}

func (l *ledger) Spare() (int64, error) { return l.room - l.used - l.headroom, nil }

func (l *ledger) Reserve(bytes int64) (uint64, error) {
	if l.used+bytes > l.room {
		return 0, prim.ErrOutOfMemory
	}
	address := l.next
	l.next += uint64(bytes)
	l.sizes[address] = bytes
	l.used += bytes
	l.peak = max(l.peak, l.used)
	return address, nil
}

func (l *ledger) Release(address uint64) error {
	if l.sizes[address] == 0 {
		return errors.New("not a segment")
	}
	l.used -= l.sizes[address]
	delete(l.sizes, address)
	return nil
}

func (l *ledger) holds(block *prim.Memory) bool {
	for start, bytes := range l.sizes {
		if start <= block.Address && block.Address+uint64(block.Bytes) <= start+uint64(bytes) {
			return true
		}
	}
	return false
}

func newPool(room int64) (*Pool, *ledger) {
	driver := &ledger{sizes: map[uint64]int64{}, next: alignment, room: room}
	return New(driver, room), driver
}

func alloc(t testing.TB, p *Pool, bytes int) *prim.Memory {
	t.Helper()
	block, err := p.Alloc(bytes)
	if err != nil || block.Bytes < bytes {
		t.Fatalf("Alloc(%d) = %v, %v", bytes, block, err)
	}
	return block
}

func TestBlocksNeverOverlapAndAllMemoryComesBack(t *testing.T) {
	p, driver := newPool(1024 * mib)
	random := rand.New(rand.NewPCG(1, 2))
	var live []*prim.Memory
	for range 3000 {
		if i := random.IntN(60); i < len(live) {
			p.Free(live[i])
			live = slices.Delete(live, i, i+1)
		}
		live = append(live, alloc(t, p, random.IntN(1<<random.IntN(25))))
		slices.SortFunc(live, func(a, b *prim.Memory) int { return cmp.Compare(a.Address, b.Address) })
		var end uint64
		for _, block := range live {
			if block.Address < end || block.Address%alignment != 0 || !driver.holds(block) {
				t.Fatalf("%+v follows a block that ends at %d", block, end)
			}
			end = block.Address + uint64(block.Bytes)
		}
		if stats := p.Stats(); stats.InUse+stats.Cached != driver.used {
			t.Fatalf("%+v, with %d bytes reserved", stats, driver.used)
		}
	}
	if err := p.Trim(); err != nil || driver.used != 0 {
		t.Errorf("Trim left %d bytes, %v", driver.used, err)
	}
}

func TestOneSegmentServesManySizes(t *testing.T) {
	p, _ := newPool(8192 * mib)
	for size := 2; size <= 32; size++ {
		first, second := alloc(t, p, size*mib), alloc(t, p, size*mib)
		p.Free(first)
		p.Free(second)
	}
	want := prim.MemoryStats{
		PeakInUse: 64 * mib, Cached: 64 * mib, Capacity: 8192 * mib,
		Allocations: 62, DriverAllocations: 1, Collections: 1,
	}
	if got := p.Stats(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestFreeingNothingStaysBoundedAndCollectsSeldom(t *testing.T) {
	const capacity = 80 << 30
	for _, size := range []int{mib, 2 * mib} { // the largest of the small, and a large one
		p, driver := newPool(capacity)
		kept := []*prim.Memory{alloc(t, p, size)}
		for p.Stats().Cached > int64(size) { // all but fills the first segment
			kept = append(kept, alloc(t, p, size))
		}
		for range 4000 {
			address := alloc(t, p, size).Address
			if slices.ContainsFunc(kept, func(b *prim.Memory) bool { return b.Address == address }) {
				t.Fatal("a reachable block was handed out again")
			}
		}
		if stats := p.Stats(); driver.peak > capacity/16 || stats.Collections > 10 {
			t.Errorf("reserved %d MiB: %+v", driver.peak/mib, stats)
		}
	}
}

func TestManyLiveBlocksMakeCollectionsRarer(t *testing.T) {
	p, _ := newPool(1024 * mib)
	kept := []*prim.Memory{alloc(t, p, 1)}
	for p.Stats().Cached > 2*hasty*alignment {
		kept = append(kept, alloc(t, p, 1))
	}
	for range 2 * len(kept) {
		alloc(t, p, 1)
	}
	if stats := p.Stats(); stats.Collections > 4 {
		t.Errorf("with %d blocks in use: %+v", len(kept), stats)
	}
	runtime.KeepAlive(kept)
}

func TestALittleGarbageNearTheBrimAddsNoSegment(t *testing.T) {
	p, _ := newPool(8192 * mib)
	kept := []*prim.Memory{alloc(t, p, 1024)}
	for p.Stats().Cached > mib {
		kept = append(kept, alloc(t, p, mib/4))
	}
	for range 8 * hasty {
		alloc(t, p, 1)
	}
	if stats := p.Stats(); stats.DriverAllocations != 1 {
		t.Errorf("got %+v", stats)
	}
	runtime.KeepAlive(kept)
}

// The sizes are those of a small quantized language model that drops its cache after each prompt.
func TestWarmStepsWithSomeGarbageAddNoSegment(t *testing.T) {
	p, _ := newPool(80 << 30)
	var weights []*prim.Memory
	for range 200 {
		weights = append(weights, alloc(t, p, 650<<10))
	}
	warm := p.Stats().DriverAllocations
	for range 20 {
		for range 60 {
			alloc(t, p, 400<<10)
			for range 12 {
				p.Free(alloc(t, p, 576<<10))
			}
		}
	}
	if stats := p.Stats(); stats.DriverAllocations != warm || stats.Collections > 5 {
		t.Errorf("got %+v after %d segments", stats, warm)
	}
	runtime.KeepAlive(weights)
}

func TestOutOfMemoryCollectsReleasesAndGoesOn(t *testing.T) {
	p, _ := newPool(64 * mib)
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
}

func TestAllOfTheDeviceCanBeUsedAndItsHeadroomLast(t *testing.T) {
	p, driver := newPool(96 * mib)
	driver.headroom = 16 * mib
	var kept []*prim.Memory
	for p.Stats().InUse < driver.room {
		kept = append(kept, alloc(t, p, 3*mib))
		if driver.used > driver.room-driver.headroom && p.Stats().Cached > 0 {
			t.Fatalf("the headroom is taken with %+v", p.Stats())
		}
	}
	p.Free(kept[0])
	before := p.Stats().Collections
	for range 100 {
		alloc(t, p, 1)
	}
	if n := p.Stats().Collections - before; n > 1 {
		t.Errorf("small blocks on a full device took %d collections", n)
	}
	runtime.KeepAlive(kept)
}

func TestFreeRefusesAStaleBlock(t *testing.T) {
	p, _ := newPool(64 * mib)
	stale := alloc(t, p, 1)
	p.Free(stale)
	successor := alloc(t, p, 1)
	defer func() {
		if err, _ := recover().(error); err == nil || !strings.Contains(err.Error(), "already free") {
			t.Errorf("got %v", err)
		}
		p.Free(successor)
	}()
	p.Free(stale)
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

// BenchmarkFreeingNothing keeps some of its tiny blocks, so that the rest leave many gaps.
func BenchmarkFreeingNothing(b *testing.B) {
	p, _ := newPool(80 << 30)
	var kept []*prim.Memory
	for i := 0; b.Loop(); i++ {
		if block := alloc(b, p, 1); i%4 == 0 {
			kept = append(kept, block)
		}
	}
	runtime.KeepAlive(kept)
}
