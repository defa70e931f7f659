//go:build linux && !android

package mpi

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

const threadFunneled = 1

var opened atomic.Bool

// comm makes all its calls on one thread, in order. They are the blocking ones, since
// MPI_Iallreduce makes no progress in the background.
type comm struct {
	*library
	rank, size int32
	calls      chan func()
	stage      []byte // see stageBytes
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
	c.stage, err = unix.Mmap(-1, 0, stageBytes,
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return fmt.Errorf("no memory for MPI's buffer: %w", err)
	}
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
