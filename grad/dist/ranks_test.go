package dist

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/grad/dist/internal/mpi"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/internal/ranks"
	"github.com/strut/strut/tensor"
)

// launched is the real MPI when the test binary runs under mpirun. Otherwise ranks are goroutines.
var launched mpi.Comm

func TestMain(m *testing.M) {
	launch, err := mpi.Launched()
	if err == nil && launch.Size != 1 {
		launched, err = mpi.Open(launch)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Setenv("GOMAXPROCS", cmp.Or(os.Getenv("GOMAXPROCS"), "2")) // so that run leaves it alone
	ranks.Several.Store(true)
	status := m.Run()
	if launched != nil {
		if launched.Close(); !recoversFrom(nil) { // the handlers outlive its end too
			status = 1
		}
	}
	os.Exit(status)
}

type keptOpen struct{ mpi.Comm }

func (keptOpen) Close() {}

// onRanks runs fn on each rank, and checks that all end in an error with the phrase, or in none.
func onRanks(t *testing.T, phrase string, fn func(*World) error) {
	t.Helper()
	comms := []mpi.Comm{keptOpen{launched}}
	if launched == nil {
		comms = goroutineComms(3)
	}
	var group sync.WaitGroup
	for _, comm := range comms {
		group.Go(func() {
			if err := expect(run(comm, fn), phrase); err != nil {
				t.Errorf("rank %d: %v", comm.Rank(), err)
			}
		})
	}
	group.Wait()
}

func expect(err error, phrase string) error {
	if phrase == "" {
		return err
	}
	if err == nil || !strings.Contains(err.Error(), phrase) {
		return fmt.Errorf("got the error [%w], want one with [%s]", err, phrase)
	}
	return nil
}

// deviceOf is the CPU, or with STRUT_DEVICE=cuda the rank's GPU.
func deviceOf(w *World) (tensor.Device, error) {
	return w.OpenDevice(cmp.Or(os.Getenv("STRUT_DEVICE"), "cpu"))
}

// A goroutineComm is as lazy as MPI may be: sums happen only at the next call.
type goroutineComm struct {
	rank  int
	wires [][]chan []byte // by sender and receiver
	sums  []prim.View
}

func goroutineComms(size int) (comms []mpi.Comm) {
	wires := make([][]chan []byte, size)
	for rank := range size {
		for range size {
			wires[rank] = append(wires[rank], make(chan []byte, 1))
		}
		comms = append(comms, &goroutineComm{rank: rank, wires: wires})
	}
	return comms
}

func (c *goroutineComm) Rank() int                    { return c.rank }
func (c *goroutineComm) Size() int                    { return len(c.wires) }
func (c *goroutineComm) Processors() (string, string) { return "here", "all" }
func (c *goroutineComm) StartSum(v prim.View)         { c.sums = append(c.sums, v) }
func (c *goroutineComm) Broadcast(data []byte)        { c.AllGather(data, data) }
func (c *goroutineComm) Close()                       {}

func (c *goroutineComm) AllGather(all, part []byte) {
	for _, v := range c.sums {
		c.sum(v)
	}
	c.sums = nil
	copy(all, c.gather(part))
}

func (c *goroutineComm) Send(to int, data []byte)      { c.wires[c.rank][to] <- slices.Clone(data) }
func (c *goroutineComm) Receive(from int, data []byte) { copy(data, <-c.wires[from][c.rank]) }

func (c *goroutineComm) SumParts(part, whole prim.View) {
	c.sum(whole)
	copy(mpi.Bytes(part), mpi.Bytes(whole)[c.rank*len(mpi.Bytes(part)):])
}

func (c *goroutineComm) sum(v prim.View) {
	if v.DType == prim.Float64 {
		sumOver[float64](c, v)
	} else {
		sumOver[float32](c, v)
	}
}

func (c *goroutineComm) gather(part []byte) (all []byte) {
	for _, wire := range c.wires[c.rank] {
		wire <- append([]byte(nil), part...)
	}
	for _, from := range c.wires {
		theirs := <-from[c.rank]
		if len(theirs) != len(part) {
			panic("the ranks' messages differ in size")
		}
		all = append(all, theirs...)
	}
	return all
}

func sumOver[T constraints.Float](c *goroutineComm, v prim.View) {
	own := unsafe.Slice((*T)(v.Memory.Host), v.Offset+v.Numel)[v.Offset:]
	all := c.gather(unsafe.Slice((*byte)(unsafe.Pointer(&own[0])), v.Numel*v.DType.Size()))
	clear(own)
	for i, term := range unsafe.Slice((*T)(unsafe.Pointer(&all[0])), v.Numel*c.Size()) {
		own[i%v.Numel] += term
	}
}
