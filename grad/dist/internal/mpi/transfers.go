//go:build linux && !android

package mpi

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/strut/strut/internal/prim"
)

// All data pass through one buffer, the stage, which is never unmapped. UCX registers memory with
// the network card and remembers that by address. It learns of unmapping through the C library,
// which Go's runtime goes round, so it would send from pages that the heap has since given back.
const stageBytes = 4 << 20

func (c *comm) stageAddress() uintptr { return uintptr(unsafe.Pointer(&c.stage[0])) }

// partBytes is the most that each rank can have in the stage at once, in whole elements.
func (c *comm) partBytes() int { return stageBytes / c.Size() &^ 7 }

func (c *comm) floatType(dtype prim.DType) uintptr {
	switch dtype {
	case prim.Float32:
		return c.float32
	case prim.Float64:
		return c.float64
	}
	panic(prim.NoKernel("MPI", dtype))
}

func (c *comm) AllGather(all, part []byte) {
	c.do(func() {
		for at := 0; at < len(part); at += c.partBytes() {
			n := min(c.partBytes(), len(part)-at)
			copy(c.stage[c.Rank()*n:], part[at:at+n])
			purego.SyscallN(c.allGather, c.inPlace, 0, c.bytes,
				c.stageAddress(), uintptr(n), c.bytes, c.world)
			for rank := range c.Size() {
				copy(all[rank*len(part)+at:], c.stage[rank*n:][:n])
			}
		}
	})
}

func (c *comm) Broadcast(data []byte) {
	c.do(func() {
		for chunk := range slices.Chunk(data, stageBytes) {
			copy(c.stage, chunk)
			purego.SyscallN(c.broadcast, c.stageAddress(), uintptr(len(chunk)), c.bytes, 0, c.world)
			copy(chunk, c.stage)
		}
	})
}

func (c *comm) StartSum(v prim.View) {
	dataType, data := c.floatType(v.DType), Bytes(v)
	c.calls <- func() {
		for chunk := range slices.Chunk(data, stageBytes) {
			copy(c.stage, chunk)
			purego.SyscallN(c.allReduce, c.inPlace, c.stageAddress(),
				uintptr(len(chunk)/v.DType.Size()), dataType, c.sum, c.world)
			copy(chunk, c.stage)
		}
	}
	runtime.Gosched() // or the sum would wait for an idle processor
}

func (c *comm) SumParts(part, whole prim.View) {
	dataType, own, all := c.floatType(part.DType), Bytes(part), Bytes(whole)
	c.do(func() {
		for at := 0; at < len(own); at += c.partBytes() {
			n := min(c.partBytes(), len(own)-at)
			for rank := range c.Size() {
				copy(c.stage[rank*n:], all[rank*len(own)+at:][:n])
			}
			purego.SyscallN(c.reduceScatter, c.inPlace, c.stageAddress(),
				uintptr(n/part.DType.Size()), dataType, c.sum, c.world)
			copy(own[at:], c.stage[:n])
		}
	})
}

func (c *comm) Send(to int, data []byte) {
	c.do(func() {
		for chunk := range slices.Chunk(data, stageBytes) {
			copy(c.stage, chunk)
			purego.SyscallN(c.send, c.stageAddress(), uintptr(len(chunk)), c.bytes,
				uintptr(to), 0, c.world)
		}
	})
}

func (c *comm) Receive(from int, data []byte) {
	c.do(func() {
		for chunk := range slices.Chunk(data, stageBytes) {
			purego.SyscallN(c.receive, c.stageAddress(), uintptr(len(chunk)), c.bytes,
				uintptr(from), 0, c.world, c.ignoreStatus)
			copy(chunk, c.stage)
		}
	})
}
