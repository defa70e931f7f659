//go:build cuda

// Package nccl binds the few calls of NCCL that carry tensors between GPUs. The library is
// opened on first use. The caller keeps the device's context current.
package nccl

import (
	"cmp"
	"fmt"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels_cuda/internal/library"
)

// From nccl.h.
const (
	sum                                = 0
	byteType, float32Type, float64Type = 1, 7, 8
)

func floatType(dtype prim.DType) int32 {
	switch dtype {
	case prim.Float32:
		return float32Type
	case prim.Float64:
		return float64Type
	}
	panic(prim.NoKernel("NCCL", dtype))
}

// uniqueID is ncclUniqueId, 128 bytes that are passed by value.
type uniqueID struct{ Words [16]uint64 }

func (id *uniqueID) bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(id)), unsafe.Sizeof(*id))
}

var (
	getUniqueID  func(id *uniqueID) int32
	commInitRank func(comm *uintptr, size int32, id uniqueID, rank int32) int32
	describe     func(result int32) string
	lastError    func(comm uintptr) string // nil before NCCL 2.13

	commDestroy, commAbort func(comm uintptr) int32
	commGetAsyncError      func(comm uintptr, state *int32) int32

	allGather                func(src, dst, count uint64, dataType int32, comm uintptr, stream unsafe.Pointer) int32
	allReduce, reduceScatter func(
		src, dst, count uint64, dataType, op int32, comm uintptr, stream unsafe.Pointer,
	) int32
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
	purego.RegisterLibFunc(&allGather, library, "ncclAllGather")
	purego.RegisterLibFunc(&reduceScatter, library, "ncclReduceScatter")
	purego.RegisterLibFunc(&commAbort, library, "ncclCommAbort")
	purego.RegisterLibFunc(&commGetAsyncError, library, "ncclCommGetAsyncError")
	if address, err := purego.Dlsym(library, "ncclGetLastError"); err == nil {
		purego.RegisterFunc(&lastError, address)
	}
}

func check(result int32) error {
	if result == 0 {
		return nil
	}
	detail := "NCCL_DEBUG=WARN says more"
	if lastError != nil {
		detail = cmp.Or(lastError(0), detail)
	}
	return fmt.Errorf("NCCL: %s (result %d): %s", describe(result), result, detail)
}

// NewID returns what one rank makes and all pass to Join.
func NewID() ([]byte, error) {
	var id uniqueID
	err := check(getUniqueID(&id))
	return id.bytes(), err
}
