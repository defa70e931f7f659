//go:build cuda

package kernels_cuda

import (
	"runtime"
	"time"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels_cuda/internal/nccl"
)

var _ prim.Connector = (*device)(nil)

// pollInterval is how long a fault of the network may go unnoticed.
const pollInterval = 100 * time.Millisecond

// A group runs NCCL on a stream of its own, so that sums overlap the device's other work.
type group struct {
	device *device
	comm   *nccl.Comm
	stream cu.Stream
	event  cu.Event
	closed chan struct{}
}

// Count returns the number of GPUs that this process sees. If there are none, Open says why.
func Count() int {
	count, err := cu.NumDevices()
	if err != nil {
		return 0
	}
	return count
}

func (d *device) CanConnect() error { return nccl.Load(d.gpu) }

func (d *device) NewGroupID() (id []byte, err error) {
	defer catch(&err)
	defer d.enter("NewGroupID").leave()
	return nccl.NewID()
}

func (d *device) JoinGroup(id []byte, rank, size int, lost func(error)) (_ prim.Group, err error) {
	defer catch(&err)
	defer d.enter("JoinGroup").leave()
	g := &group{device: d, closed: make(chan struct{})}
	g.comm, err = nccl.Join(id, rank, size)
	d.check(err)
	g.stream, err = cu.MakeStream(cu.NonBlocking)
	d.check(err)
	g.event, err = cu.MakeEvent(cu.DisableTiming)
	d.check(err)
	d.group = g
	go g.watch(lost)
	return g, nil
}

// watch aborts the group after a fault. It never takes the device, whose holder may be waiting
// behind the work that hangs.
func (g *group) watch(lost func(error)) {
	for ticks := time.Tick(pollInterval); g.fault() == nil; {
		select {
		case <-g.closed:
			return
		case <-ticks:
		}
	}
	lost(g.fault())
	runtime.LockOSThread() // the thread ends with the goroutine
	// The fault is the error to report, whatever becomes of these.
	_ = cu.SetCurrentContext(g.device.context)
	_ = g.comm.Abort()
}

// fault says why nothing on the device can be trusted any more: aborted work leaves garbage, and
// what was queued behind it has read that. g may be nil.
func (g *group) fault() error {
	if g == nil {
		return nil
	}
	return g.comm.Fault()
}

// order puts later work on one stream behind the work so far on the other. A wait is for
// the event's latest record at the time of the call, so one event serves for all.
func (g *group) order(first, then cu.Stream) {
	g.device.check(g.event.Record(first))
	g.device.check(then.Wait(g.event, 0))
}

// start queues a call of NCCL on v behind the device's work so far.
func (g *group) start(op string, v prim.View, call func(stream unsafe.Pointer) error) {
	d := g.device
	defer d.enter(op).leave()
	if v.Numel > 0 {
		g.order(d.stream, g.stream)
		d.check(call(unsafe.Pointer(g.stream.C())))
	}
}

func (g *group) StartSum(v prim.View) {
	g.start("StartSum", v, func(stream unsafe.Pointer) error {
		return g.comm.Sum(g.device.address(v), v.Numel, v.DType, stream)
	})
}

func (g *group) SumParts(part, whole prim.View) {
	d := g.device
	g.start("SumParts", part, func(stream unsafe.Pointer) error {
		return g.comm.SumParts(d.address(part), d.address(whole), part.Numel, part.DType, stream)
	})
	g.Await()
}

func (g *group) Gather(whole, part prim.View) {
	d := g.device
	g.start("Gather", part, func(stream unsafe.Pointer) error {
		return g.comm.Gather(d.address(whole), d.address(part), part.Numel*part.DType.Size(), stream)
	})
	g.Await()
}

func (g *group) Await() {
	defer g.device.enter("Await").leave()
	g.order(g.stream, g.device.stream)
}

func (g *group) Close() (err error) {
	defer catch(&err)
	defer g.device.enter("Close").leave()
	g.device.check(g.stream.Synchronize())
	g.device.check(g.fault())
	close(g.closed)
	return g.comm.Close()
}
