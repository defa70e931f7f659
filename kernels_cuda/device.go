//go:build cuda

package kernels_cuda

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels_cuda/internal/cublas"
	"github.com/strut/strut/kernels_cuda/internal/library"
	"github.com/strut/strut/kernels_cuda/internal/pool"
)

// A device is one GPU with one stream. Each exported method runs between enter and
// leave; the others assume that, and panic with a *prim.Error when the driver fails.
type device struct {
	prim.Seal
	*card
	tf32 bool // is set only in the twin that WithTF32 returns
}

// A card is the state of a device, which its twin shares.
type card struct {
	name    string
	context cu.CUContext
	gpu     library.GPU

	mutex     sync.Mutex // guards the rest
	stream    cu.Stream
	blas      *cublas.Handle
	pool      *pool.Pool
	modules   map[string]cu.Module
	functions map[kernel]cu.Function
	group     *group // nil unless the device has joined one
	transfers

	// Of the call in progress.
	op          string
	held        []*prim.Memory // whose addresses are in use, so they must stay reachable
	temporaries []*prim.Memory
	words       []unsafe.Pointer
}

func (d *device) String() string { return d.name }

// hasAmpereCores reports whether the tensor cores take bfloat16 and TF32, and asynchronous copies
// feed them. All three came with compute capability 8.0.
func (c *card) hasAmpereCores() bool { return c.gpu.Major >= 8 }

func (d *device) Fuses(family prim.Family, dtype prim.DType) bool {
	if family == (prim.FamilyOf[prim.AttentionKernels]{}) && dtype.IsHalf() {
		return d.hasAmpereCores()
	}
	return dtype.IsFloat()
}

// enter takes the device for one call. A context is current on a thread, so the
// goroutine stays on its thread until it leaves.
func (d *device) enter(op string) *device {
	d.mutex.Lock()
	runtime.LockOSThread()
	d.op = op
	if err := cu.SetCurrentContext(d.context); err != nil {
		defer d.leave()
		d.check(err)
	}
	return d
}

func (d *device) leave() {
	for _, block := range d.temporaries {
		d.pool.Free(block)
	}
	clear(d.held)
	clear(d.temporaries)
	d.held, d.temporaries = d.held[:0], d.temporaries[:0]
	runtime.UnlockOSThread()
	d.mutex.Unlock()
}

func (d *device) check(err error) {
	if err != nil {
		panic(&prim.Error{Op: d.op, Err: fmt.Errorf("%s: %w", d.name, err)})
	}
}

// catch turns the panic of check into the result of a method that returns an error.
func catch(err *error) {
	switch failure := recover().(type) {
	case nil:
	case *prim.Error:
		*err = failure.Err
	default:
		panic(failure)
	}
}
