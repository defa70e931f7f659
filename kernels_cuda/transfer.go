//go:build cuda

package kernels_cuda

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/strut/strut/internal/prim"
)

const (
	stageBytes = 4 << 20
	// maxStages bounds how far uploads run ahead of the device.
	maxStages = 64
)

// transfers is the page-locked memory that all copies pass through.
type transfers struct {
	filling   stage
	full      []stage // oldest first
	downloads []byte

	// Kernels record a bad index or an overflow in fault, which each wait copies to faultCopy.
	fault     prim.View
	faultCopy *fault
	mayFault  bool
}

// A stage holds uploads until the stream reaches them.
type stage struct {
	bytes  []byte
	used   int
	copied cu.Event // follows its last copy
}

// fault is Fault of fault.cuh.
type fault struct{ raised, index, size int64 }

func (f *fault) cause() error {
	if f.size < 0 {
		return errors.New("an integer result did not fit in its dtype; " +
			"convert to a wider one with To first")
	}
	return prim.IndexError(f.index, int(f.size))
}

func (d *device) startTransfers() {
	const size = int(unsafe.Sizeof(fault{}))
	d.filling = d.newStage()
	d.downloads = d.pageLocked(stageBytes)
	d.faultCopy = (*fault)(unsafe.Pointer(&d.pageLocked(size)[0]))
	d.fault = prim.View{Layout: prim.RowMajor(size), Memory: d.alloc(size), DType: prim.Uint8}
	d.clearFault()
}

func (d *device) Upload(dst prim.View, src []byte) {
	defer d.enter("Upload").leave()
	d.upload(dst, src)
}

func (d *device) upload(dst prim.View, src []byte) {
	address := cu.DevicePtr(d.address(dst))
	for part := range slices.Chunk(src[:min(len(src), dst.Numel*dst.DType.Size())], stageBytes) {
		if d.filling.used+len(part) > stageBytes {
			d.nextStage()
		}
		staged := d.filling.bytes[d.filling.used:]
		d.filling.used += ceilDiv(copy(staged, part), 256) * 256 // aligned copies are faster
		d.check(cu.MemcpyHtoDAsync(address, unsafe.Pointer(&staged[0]), int64(len(part)), d.stream))
		address += cu.DevicePtr(len(part))
	}
}

// nextStage reuses the oldest stage if the device is done with it, and adds one
// rather than wait.
func (d *device) nextStage() {
	d.check(d.filling.copied.Record(d.stream))
	full := append(d.full, d.filling)
	oldest := full[0]
	if len(full) < maxStages && errors.Is(oldest.copied.Query(), cu.NotReady) {
		d.filling, d.full = d.newStage(), full
		return
	}
	d.check(oldest.copied.Synchronize())
	oldest.used = 0
	d.filling, d.full = oldest, full[1:]
}

func (d *device) newStage() stage {
	event, err := cu.MakeEvent(cu.DisableTiming)
	d.check(err)
	return stage{bytes: d.pageLocked(stageBytes), copied: event}
}

func (d *device) Download(dst []byte, src prim.View) (err error) {
	defer catch(&err)
	defer d.enter("Download").leave()
	address := cu.DevicePtr(d.address(src))
	for part := range slices.Chunk(dst[:min(len(dst), src.Numel*src.DType.Size())], stageBytes) {
		d.check(cu.MemcpyDtoHAsync(unsafe.Pointer(&d.downloads[0]), address, int64(len(part)), d.stream))
		d.wait()
		address += cu.DevicePtr(copy(part, d.downloads))
	}
	return nil
}

func (d *device) Synchronize() (err error) {
	defer catch(&err)
	defer d.enter("Synchronize").leave()
	d.wait()
	return nil
}

// wait returns when all work is done, and fails if a kernel met a bad index or an overflow.
func (d *device) wait() {
	if d.mayFault {
		d.check(cu.MemcpyDtoHAsync(unsafe.Pointer(d.faultCopy), cu.DevicePtr(d.address(d.fault)), int64(d.fault.Numel), d.stream))
	}
	d.check(d.stream.Synchronize())
	d.check(d.group.fault())
	raised := d.mayFault && d.faultCopy.raised != 0
	d.mayFault = false
	if raised {
		d.clearFault()
		d.check(fmt.Errorf("in an earlier op, %w", d.faultCopy.cause()))
	}
}

// faultRecord returns the address to give a kernel that checks indices or integers.
func (d *device) faultRecord() uint64 {
	d.mayFault = true
	return d.address(d.fault)
}

func (d *device) clearFault() { d.upload(d.fault, make([]byte, d.fault.Numel)) }
