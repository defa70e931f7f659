//go:build linux && !android

package mpi

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/strut/strut/internal/prim"
)

const (
	threadFunneled = 1
	// chunkBytes keeps counts within a C int.
	chunkBytes = 1 << 30
)

var opened atomic.Bool

// comm makes all its calls on one thread, in order. They are the blocking ones, since
// MPI_Iallreduce makes no progress in the background.
type comm struct {
	*library
	rank, size int32
	calls      chan func()
}

// Open starts MPI, which a process can do only once.
func Open(launch Launch) (Comm, error) {
	if opened.Swap(true) {
		return nil, errors.New("MPI can be started only once in a process")
	}
	c := &comm{calls: make(chan func(), 1024)}
	go func() {
		runtime.LockOSThread()
		for call := range c.calls {
			call()
		}
	}()
	var err error
	if c.do(func() { err = c.start(launch) }); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *comm) do(call func()) {
	done := make(chan struct{})
	c.calls <- func() { call(); close(done) }
	<-done
}

func (c *comm) start(launch Launch) error {
	restore, err := saveSignalHandlers()
	if err != nil {
		return err
	}
	defer restore()
	if c.library, err = load(launch.family); err != nil {
		return err
	}
	var provided int32
	if status, _, _ := purego.SyscallN(c.initThread, 0, 0, threadFunneled, uintptr(unsafe.Pointer(&provided))); int32(status) != 0 {
		return fmt.Errorf("%s did not start (status %d)", c.path, int32(status))
	}
	purego.SyscallN(c.commRank, c.world, uintptr(unsafe.Pointer(&c.rank)))
	purego.SyscallN(c.commSize, c.world, uintptr(unsafe.Pointer(&c.size)))
	if launch.Size != 0 && launch.Size != c.Size() {
		return fmt.Errorf("the launcher started %d ranks, but %s sees %d, so the two are from different MPIs; set %s to the launcher's library",
			launch.Size, c.path, c.size, libraryVariable)
	}
	return nil
}

func (c *comm) Rank() int { return int(c.rank) }

func (c *comm) Size() int { return int(c.size) }

func (c *comm) Processors() (machine, set string) {
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(os.Getpid(), &allowed) // ranks that cannot tell count as sharing all
	machine, _ = os.Hostname()
	return machine, fmt.Sprint(allowed)
}

func (c *comm) AllGather(part []byte) []byte {
	all, count := make([]byte, len(part)*c.Size()), uintptr(len(part))
	c.do(func() {
		purego.SyscallN(c.allGather, uintptr(unsafe.Pointer(&part[0])), count,
			c.bytes, uintptr(unsafe.Pointer(&all[0])), count, c.bytes, c.world)
	})
	return all
}

func (c *comm) Broadcast(data []byte) {
	c.do(func() {
		for chunk := range slices.Chunk(data, chunkBytes) {
			purego.SyscallN(c.broadcast, uintptr(unsafe.Pointer(&chunk[0])),
				uintptr(len(chunk)), c.bytes, 0, c.world)
		}
	})
}

func (c *comm) StartSum(v prim.View) {
	dataType, size := c.float32, v.DType.Size()
	if v.DType == prim.Float64 {
		dataType = c.float64
	} else if v.DType != prim.Float32 {
		panic(prim.NoKernel("MPI", v.DType))
	}
	data := unsafe.Slice((*byte)(v.Memory.Host), v.Memory.Bytes)[v.Offset*size:][:v.Numel*size]
	c.calls <- func() {
		for chunk := range slices.Chunk(data, chunkBytes) {
			purego.SyscallN(c.allReduce, c.inPlace, uintptr(unsafe.Pointer(&chunk[0])),
				uintptr(len(chunk)/size), dataType, c.sum, c.world)
		}
	}
	runtime.Gosched() // or the sum would wait for an idle processor
}

func (c *comm) Close() {
	c.do(func() {
		purego.SyscallN(c.finalize)
		// MPICH signs off with its launcher in an atexit handler, which Go's exit never runs but
		// unloading does. Otherwise the first rank to exit counts as dead, and the rest are killed.
		if c.family == mpich {
			_ = purego.Dlclose(c.handle) // fails only for a bad handle
		}
	})
}
