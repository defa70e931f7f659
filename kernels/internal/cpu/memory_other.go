//go:build !linux

package cpu

import "math"

// machineBytes bounds what one block can be.
func machineBytes() uint64 { return min(1<<42, math.MaxInt/2) }

func preferHugePages([]byte) {}
