//go:build cuda

package kernels_cuda

import (
	"errors"

	"gorgonia.org/cu"

	"github.com/strut/strut/internal/prim"
)

func (d *device) Alloc(bytes int) *prim.Memory {
	defer d.enter("Alloc").leave()
	return d.alloc(bytes)
}

func (d *device) alloc(bytes int) *prim.Memory {
	block, err := d.pool.Alloc(bytes)
	d.check(err)
	return block
}

func (d *device) Free(block *prim.Memory) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.pool.Free(block)
}

func (d *device) MemoryStats() prim.MemoryStats {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.pool.Stats()
}

func (d *device) ReleaseCache() (err error) {
	defer catch(&err)
	defer d.enter("ReleaseCache").leave()
	d.check(d.pool.Trim())
	return nil
}

// temporary returns undefined, contiguous elements that last until the call leaves.
func (d *device) temporary(dtype prim.DType, shape ...int) prim.View {
	layout := prim.RowMajor(shape...)
	block := d.alloc(layout.Numel * dtype.Size())
	d.temporaries = append(d.temporaries, block)
	return prim.View{Layout: layout, Memory: block, DType: dtype}
}

// address returns where the first element of v lies, or 0 if v is absent.
func (d *device) address(v prim.View) uint64 {
	if !v.Present() {
		return 0
	}
	d.held = append(d.held, v.Memory)
	return v.Memory.Address + uint64(v.Offset*v.DType.Size())
}

// driverMemory is where a device's pool gets its segments.
type driverMemory struct{ *device }

// headroom is left to the driver, cuBLAS and NCCL as long as the pool can do without it. They
// load code on its first use, and cannot ask the pool for room.
const headroom = 256 << 20

func (driverMemory) Spare() (int64, error) {
	free, _, err := cu.MemInfo()
	return free - headroom, err
}

func (driverMemory) Reserve(bytes int64) (uint64, error) {
	address, err := cu.MemAlloc(bytes)
	if errors.Is(err, cu.OutOfMemory) {
		err = prim.ErrOutOfMemory
	}
	return uint64(address), err
}

func (m driverMemory) Release(address uint64) error {
	if err := m.stream.Synchronize(); err != nil {
		return err
	}
	return cu.MemFree(cu.DevicePtr(address))
}
