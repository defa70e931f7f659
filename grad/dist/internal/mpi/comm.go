package mpi

import (
	"unsafe"

	"github.com/strut/strut/internal/prim"
)

// A Comm joins the ranks of a job. All must make the same calls in the same order, from one
// goroutine at a time. The calls return no error, since MPI ends the job when one fails.
type Comm interface {
	Rank() int
	Size() int
	// Processors names the machine, and the processors on it that this rank may use.
	Processors() (machine, set string)
	// AllGather fills all with the ranks' parts, which have one length, end to end.
	AllGather(all, part []byte)
	// Broadcast overwrites data with that of rank 0.
	Broadcast(data []byte)
	// StartSum begins to replace v, contiguous Float32 or Float64 on the CPU, by its sum
	// over the ranks. That is done when any later call but StartSum returns.
	StartSum(v prim.View)
	// SumParts fills part with this rank's part of the sum of all wholes. Both are as for StartSum.
	SumParts(part, whole prim.View)
	// Send may wait until the other rank calls Receive, with as many bytes. Only those two take part.
	Send(to int, data []byte)
	Receive(from int, data []byte)
	Close()
}

// Bytes returns the memory of v, which is contiguous and on the CPU.
func Bytes(v prim.View) []byte {
	size := v.DType.Size()
	return unsafe.Slice((*byte)(v.Memory.Host), v.Memory.Bytes)[v.Offset*size:][:v.Numel*size]
}
