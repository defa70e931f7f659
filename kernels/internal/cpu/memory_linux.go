package cpu

import (
	"math"
	"sync"
	"syscall"
)

// machineBytes bounds what one block can be: all memory and swap.
var machineBytes = sync.OnceValue(func() uint64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return math.MaxInt / 2
	}
	return min((uint64(info.Totalram)+uint64(info.Totalswap))*uint64(info.Unit), math.MaxInt/2) //nolint:unconvert // 32 bits on some processors
})

// preferHugePages spares large blocks most page faults and TLB misses. It is only a
// hint, so it may fail.
func preferHugePages(block []byte) {
	if len(block) >= 4<<20 {
		_ = syscall.Madvise(block, syscall.MADV_HUGEPAGE)
	}
}
