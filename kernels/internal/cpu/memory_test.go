package cpu

import (
	"bytes"
	"math"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"weak"

	"github.com/strut/strut/internal/prim"
)

func TestAllocFitsAndAligns(t *testing.T) {
	for size := 0; size < 1<<22; size += size/7 + 1 {
		block := Backend.Alloc(size)
		if block.Bytes < size ||
			size > tinyBytes && (block.Bytes > size*7/4 || uintptr(block.Host)%64 != 0) {
			t.Fatalf("asked for %d bytes, got %d at %p", size, block.Bytes, block.Host)
		}
	}
}

func TestFreedBlocksAreReusedLastFirst(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	first, second := Backend.Alloc(1<<20), Backend.Alloc(1<<20)
	Backend.Free(second)
	Backend.Free(first)
	if Backend.Alloc(first.Bytes) != first {
		t.Error("the block freed last was not the next")
	}
}

func TestIdleBlocksAreCollected(t *testing.T) {
	block := Backend.Alloc(12345)
	idle := weak.Make(block)
	Backend.Free(block)
	for range 200 {
		if runtime.GC(); idle.Value() == nil {
			return
		}
		runtime.Gosched()
	}
	t.Error("the pool still holds the block")
}

func TestLitterIsCollectedOnlyWhereThatIsCheap(t *testing.T) {
	const mb = 1 << 20
	for l, want := range map[litter]bool{
		{bytes: 65 * mb, live: 1000 * mb, scanned: mb, percent: 100}:        true,
		{bytes: 60 * mb, live: 1000 * mb, scanned: mb, percent: 100}:        false,
		{bytes: 999 * mb, live: 1000 * mb, scanned: 250 * mb, percent: 100}: false,
		{bytes: 65 * mb, live: 1000 * mb, scanned: mb, percent: 400}:        false,
		{bytes: 260 * mb, live: 1000 * mb, scanned: mb, percent: 400}:       true,
	} {
		if l.isDue() != want {
			t.Errorf("%+v is due: %v", l, !want)
		}
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	l := measureLitter()
	if l.bytes = 1 << 40; l.isDue() {
		t.Error("a collection is due with GOGC=off")
	}
}

func TestAllocRefusesTheImpossible(t *testing.T) {
	defer func() {
		if err, ok := recover().(*prim.Error); !ok || !strings.Contains(err.Error(), "out of memory") {
			t.Errorf("panicked with %v", err)
		}
	}()
	Backend.Alloc(math.MaxInt)
}

func TestUploadAndDownload(t *testing.T) {
	forTrials(t, 1, func(r trial) {
		sent := bytes.Repeat([]byte("123456"), 50000)
		v, received := r.contiguous([]int{len(sent) / 4}, prim.Int32), make([]byte, len(sent))
		Backend.Upload(v, sent)
		if err := Backend.Download(received, v); err != nil || !bytes.Equal(sent, received) {
			t.Errorf("the bytes changed, with error %v", err)
		}
	})
}
