//go:build cuda

package kernels_cuda

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/strut/strut/kernels"
	"github.com/strut/strut/kernels_cuda/internal/cublas"
	"github.com/strut/strut/kernels_cuda/internal/library"
	"github.com/strut/strut/kernels_cuda/internal/pool"
)

// What the embedded PTX needs.
const (
	oldestDriver     = 12
	oldestCapability = 7
)

var (
	opening sync.Mutex
	opened  = map[int]*device{}
)

// Open returns the back end of the GPU with the given index, the same one each time.
func Open(index int) (kernels.Backend, error) {
	opening.Lock()
	defer opening.Unlock()
	if d := opened[index]; d != nil {
		return d, nil
	}
	gpu, err := find(index)
	if err != nil {
		return nil, err
	}
	d := &device{card: &card{
		name: fmt.Sprintf("cuda:%d", index), modules: map[string]cu.Module{},
		functions: map[kernel]cu.Function{},
	}}
	if d.context, err = gpu.RetainPrimaryCtx(); err != nil {
		return nil, fmt.Errorf("the CUDA driver gave no context: %w", err)
	}
	if err := d.start(gpu); err != nil {
		return nil, err
	}
	opened[index] = d
	return d, nil
}

func find(index int) (cu.Device, error) {
	count, err := cu.NumDevices()
	switch {
	case errors.Is(err, cu.SharedObjectInitFailed): // from toolchain/lazy_driver.c
		return 0, errors.New("no CUDA device: the NVIDIA driver (libcuda.so.1) is not installed")
	case errors.Is(err, cu.NoDevice), err == nil && count == 0:
		return 0, errors.New("no CUDA device: the NVIDIA driver sees no GPU (is CUDA_VISIBLE_DEVICES empty?)")
	case err != nil:
		return 0, fmt.Errorf("no CUDA device: the NVIDIA driver did not start: %w", err)
	case index < 0 || index >= count:
		return 0, fmt.Errorf("no CUDA device with index %d: this machine has %d", index, count)
	case driverMajor() < oldestDriver:
		return 0, fmt.Errorf("the NVIDIA driver is for CUDA %d, and Strut needs %d or later",
			driverMajor(), oldestDriver)
	}
	gpu, err := cu.GetDevice(index)
	if err != nil {
		return 0, err
	}
	capability, err := gpu.Attribute(cu.ComputeCapabilityMajor)
	if err == nil && capability < oldestCapability {
		err = fmt.Errorf("the GPU has compute capability %d, and Strut needs %d or later",
			capability, oldestCapability)
	}
	return gpu, err
}

func driverMajor() int { return cu.Version() / 1000 }

// requirements returns what a library must suit.
func requirements(gpu cu.Device) (library.GPU, error) {
	major, majorErr := gpu.Attribute(cu.ComputeCapabilityMajor)
	minor, minorErr := gpu.Attribute(cu.ComputeCapabilityMinor)
	return library.GPU{Driver: driverMajor(), Major: major, Minor: minor}, cmp.Or(majorErr, minorErr)
}

func (d *device) start(gpu cu.Device) (err error) {
	defer catch(&err)
	defer d.enter("Open").leave()
	capacity, err := gpu.TotalMem()
	d.check(err)
	d.gpu, err = requirements(gpu)
	d.check(err)
	blas, err := library.CuBLAS(d.gpu)
	if err != nil {
		return err
	}
	d.stream, err = cu.MakeStream(cu.NonBlocking)
	d.check(err)
	if d.blas, err = cublas.Open(blas.Handle, unsafe.Pointer(d.stream.C())); err != nil {
		return err
	}
	d.pool = pool.New(driverMemory{d}, capacity)
	d.pool.Uncached = os.Getenv("STRUT_CUDA_UNCACHED") == "1"
	d.startTransfers()
	return nil
}
