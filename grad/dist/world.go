package dist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/strut/strut/grad/dist/internal/mpi"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/internal/ranks"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/tensor"
)

// A World is the ranks of a job, as one of them sees it. The zero value is a world of one.
type World struct {
	comm      mpi.Comm // nil when alone
	localRank int
	groups    map[kernels.Backend]prim.Group
	network   context.Context // ends with the fault of a group
	noteFault func(error)

	generator   *tensor.Generator // the default one
	derivedFrom []byte            // its position on rank 0 when the others last followed; nil before Replicate

	sums     sums
	shards   []*shard        // of all sharded models
	gathered []*core.Storage // the whole parameters that are in memory, oldest first

	failed bool  // in the latest exchange, so all ranks know
	ended  error // why no collective can follow; all ranks know
	lost   bool  // the others are waiting in a call that this rank cannot make
}

// Run calls fn with the world of the launcher that started this process, or with a world
// of one. If fn fails on any rank, the others get that error from their next collective
// call, and from Run; the program should then exit with a failure.
//
// Under a launcher Run can be called once. Ranks that share processors divide them,
// unless GOMAXPROCS is set.
func Run(fn func(*World) error) error {
	launch, err := mpi.Launched()
	if err != nil {
		return fmt.Errorf("dist: %w", err)
	}
	if launch.Size == 1 {
		return fn(&World{})
	}
	comm, err := mpi.Open(launch)
	if err != nil {
		return fmt.Errorf("dist: %w", err)
	}
	ranks.Several.Store(true)
	return run(comm, fn)
}

// run does not close the world after a panic, so that the launcher ends the job.
func run(comm mpi.Comm, fn func(*World) error) error {
	w := newWorld(comm)
	err := w.meetNeighbours()
	if err == nil {
		err = w.call(fn)
	}
	_, closing := w.exchange(leaving, nil, err)
	if w.ended = errors.New("dist: the world was used after Run returned"); w.lost {
		return cmp.Or(err, closing)
	}
	for _, group := range w.groups {
		if failure := group.Close(); failure != nil {
			return cmp.Or(err, closing, failure) // MPI would wait for ranks that may hang
		}
	}
	comm.Close()
	return cmp.Or(err, closing)
}

// call turns the panic of an op into an error if the op was collective and failed on all ranks.
func (w *World) call(fn func(*World) error) (err error) {
	defer func() {
		if !w.failed {
			return
		}
		switch thrown := recover().(type) {
		case nil:
		case *tensor.Error:
			err = thrown
		default:
			panic(thrown)
		}
	}()
	return fn(w)
}

func newWorld(comm mpi.Comm) *World {
	w := &World{
		comm: comm, groups: map[kernels.Backend]prim.Group{}, generator: tensor.DefaultGenerator(),
	}
	w.network, w.noteFault = context.WithCancelCause(context.Background())
	return w
}

// meetNeighbours finds the ranks on this machine.
func (w *World) meetNeighbours() error {
	machine, set := w.comm.Processors()
	own := machine + "\n" + set
	all, err := w.exchange("Run", []byte(own), nil)
	sharing := 0
	for rank, theirs := range all {
		if rank < w.Rank() && strings.HasPrefix(string(theirs), machine+"\n") {
			w.localRank++
		}
		if string(theirs) == own {
			sharing++
		}
	}
	if sharing > 1 && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(1, min(runtime.GOMAXPROCS(0), runtime.NumCPU()/sharing)))
	}
	return err
}

// Rank returns this process's number, from 0.
func (w *World) Rank() int {
	if w.comm == nil {
		return 0
	}
	return w.comm.Rank()
}

// Size returns the number of ranks.
func (w *World) Size() int {
	if w.comm == nil {
		return 1
	}
	return w.comm.Size()
}

// LocalRank returns this process's number among those on its machine.
func (w *World) LocalRank() int { return w.localRank }
