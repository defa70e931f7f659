//go:build cuda

// Package nccl binds the few calls of NCCL that sum gradients over GPUs. The library is
// opened on first use. The caller keeps the device's context current.
package nccl

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels_cuda/internal/library"
)

// From nccl.h.
const sum = 0

var dataTypes = map[prim.DType]int32{prim.Float32: 7, prim.Float64: 8}

// uniqueID is ncclUniqueId, 128 bytes that are passed by value.
type uniqueID struct{ Words [16]uint64 }

func (id *uniqueID) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(id)), unsafe.Sizeof(*id))
}

var (
	getUniqueID  func(id *uniqueID) int32
	commInitRank func(comm *uintptr, size int32, id uniqueID, rank int32) int32
	commDestroy  func(comm uintptr) int32
	allReduce    func(src, dst, count uint64, dataType, op int32, comm uintptr, stream unsafe.Pointer) int32
	describe     func(result int32) string
)

var bound sync.Once

// Load opens a build of the library that gpu runs. It must succeed before any other call.
func Load(gpu library.GPU) error {
	found, err := library.NCCL(gpu)
	if err != nil {
		return fmt.Errorf("training on several GPUs needs NCCL, but %w", err)
	}
	bound.Do(func() { bind(found.Handle) })
	return nil
}

func bind(library uintptr) {
	purego.RegisterLibFunc(&getUniqueID, library, "ncclGetUniqueId")
	purego.RegisterLibFunc(&commInitRank, library, "ncclCommInitRank")
	purego.RegisterLibFunc(&commDestroy, library, "ncclCommDestroy")
	purego.RegisterLibFunc(&allReduce, library, "ncclAllReduce")
	purego.RegisterLibFunc(&describe, library, "ncclGetErrorString")
}

func check(result int32) error {
	if result != 0 {
		return fmt.Errorf("NCCL: %s (result %d); each rank needs a GPU of its own, and NCCL_DEBUG=WARN says more", describe(result), result)
	}
	return nil
}

// NewID returns what one rank makes and all pass to Join.
func NewID() ([]byte, error) {
	var id uniqueID
	err := check(getUniqueID(&id))
	return id.bytes(), err
}

// A Comm is this process's place among the ranks.
type Comm struct{ handle uintptr }

// Join returns when all ranks have called it.
func Join(id []byte, rank, size int) (*Comm, error) {
	var c Comm
	var unique uniqueID
	copy(unique.bytes(), id)
	return &c, check(commInitRank(&c.handle, int32(size), unique, int32(rank)))
}

// Sum queues the in-place sum of count elements at address.
func (c *Comm) Sum(address uint64, count int, dtype prim.DType, stream unsafe.Pointer) error {
	dataType, ok := dataTypes[dtype]
	if !ok {
		panic(prim.NoKernel("NCCL", dtype))
	}
	return check(allReduce(address, address, uint64(count), dataType, sum, c.handle, stream))
}

// Close frees c, whose sums must be done.
func (c *Comm) Close() error { return check(commDestroy(c.handle)) }
