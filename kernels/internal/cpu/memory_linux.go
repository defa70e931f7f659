package cpu

import (
	"math"
	"sync"
	"syscall"
)

// machineBytes bounds what one block can be: all memory and swap, or what ulimit allows.
var machineBytes = sync.OnceValue(func() uint64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return math.MaxInt / 2
	}
	most := (uint64(info.Totalram) + uint64(info.Totalswap)) * uint64(info.Unit) //nolint:unconvert // 32 bits on some processors
	for _, resource := range []int{syscall.RLIMIT_AS, syscall.RLIMIT_DATA} {
		var limit syscall.Rlimit
		if syscall.Getrlimit(resource, &limit) == nil {
			most = min(most, limit.Cur)
		}
	}
	return min(most, math.MaxInt/2)
})

// preferHugePages spares large blocks most page faults and TLB misses. It is only a
// hint, so it may fail.
func preferHugePages(block []byte) {
	if len(block) >= 4<<20 {
		_ = syscall.Madvise(block, syscall.MADV_HUGEPAGE)
	}
}
