//go:build cuda

package kernels_cuda

import (
	"unsafe"

	"gorgonia.org/cu"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels_cuda/internal/nccl"
)

var _ prim.Connector = (*device)(nil)

// A group runs NCCL on a stream of its own, so that sums overlap the device's other work.
type group struct {
	device *device
	comm   *nccl.Comm
	stream cu.Stream
	event  cu.Event
}

func (d *device) CanConnect() error { return nccl.Load(d.gpu) }

func (d *device) NewGroupID() (id []byte, err error) {
	defer catch(&err)
	defer d.enter("NewGroupID").leave()
	return nccl.NewID()
}

func (d *device) JoinGroup(id []byte, rank, size int) (_ prim.Group, err error) {
	defer catch(&err)
	defer d.enter("JoinGroup").leave()
	g := &group{device: d}
	g.comm, err = nccl.Join(id, rank, size)
	d.check(err)
	g.stream, err = cu.MakeStream(cu.NonBlocking)
	d.check(err)
	g.event, err = cu.MakeEvent(cu.DisableTiming)
	d.check(err)
	return g, nil
}

// order puts later work on one stream behind the work so far on the other. A wait is for
// the event's latest record at the time of the call, so one event serves for all.
func (g *group) order(first, then cu.Stream) {
	g.device.check(g.event.Record(first))
	g.device.check(then.Wait(g.event, 0))
}

func (g *group) StartSum(v prim.View) {
	d := g.device
	defer d.enter("StartSum").leave()
	if v.Numel > 0 {
		g.order(d.stream, g.stream)
		d.check(g.comm.Sum(d.address(v), v.Numel, v.DType, unsafe.Pointer(g.stream.C())))
	}
}

func (g *group) Await() {
	defer g.device.enter("Await").leave()
	g.order(g.stream, g.device.stream)
}

func (g *group) Close() (err error) {
	defer catch(&err)
	defer g.device.enter("Close").leave()
	g.device.check(g.stream.Synchronize())
	return g.comm.Close()
}
