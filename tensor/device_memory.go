package tensor

import "github.com/strut/strut/internal/prim"

// MemoryStats describes the caching allocator of a GPU.
type MemoryStats struct {
	// InUse is the bytes that tensors hold, including unreachable ones that have
	// not been collected yet. PeakInUse is the most it has been.
	InUse, PeakInUse int64
	// Cached is the bytes kept for reuse, and Capacity the size of the device.
	Cached, Capacity int64
	// Allocations counts the blocks handed out, and DriverAllocations the segments
	// that were taken from the driver to carve them from.
	Allocations, DriverAllocations int64
	// Collections counts the runs of the garbage collector that the allocator forced.
	Collections int64
}

// MemoryStats returns the state of d's allocator. For the CPU, whose tensors are in
// Go's heap, it is zero; see runtime.ReadMemStats.
func (d Device) MemoryStats() MemoryStats {
	if allocator, ok := d.backend().(prim.CachingAllocator); ok {
		return MemoryStats(allocator.MemoryStats())
	}
	return MemoryStats{}
}

// ReleaseCache collects unreachable tensors and gives the segments that hold no tensor back
// to d's driver, for other programs to use. It does nothing on the CPU.
func (d Device) ReleaseCache() error {
	if allocator, ok := d.backend().(prim.CachingAllocator); ok {
		return allocator.ReleaseCache()
	}
	return nil
}
