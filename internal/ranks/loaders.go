// Package ranks lets grad/dist see the loaders and optimizers of its process, which a user
// does not hand to it and which cannot import it.
package ranks

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/strut/strut/internal/goroutine"
)

// Several says that this process is one of several ranks. Otherwise loaders report nothing.
var Several atomic.Bool

// A Batch describes what a loader has handed out.
type Batch struct {
	Shard, Shards int
	Plan          Plan
	Epoch, Number int
}

// A Plan is what loaders must have alike for their shards to fit together.
type Plan struct {
	Examples, BatchSize int
	DropLast, Shuffle   bool
	Seed                uint64 // 0 without Shuffle
}

// A Loop is the newest batch of a loader whose loop has not reached its end.
type Loop struct {
	Batch
	Loader uint64 // grows with each new loader
	Serial uint64 // grows with each batch of any loader
	// Body is the goroutine that runs the loop's body, or 0 after a break.
	Body goroutine.Key
}

// maxLoops bounds what a program leaves behind if it keeps making loaders and breaking off.
const maxLoops = 64

var (
	loaders atomic.Uint64

	mu     sync.Mutex
	loops  = map[uint64]Loop{}
	serial uint64
)

// NewLoader returns the number under which a loader reports.
func NewLoader() uint64 { return loaders.Add(1) }

// EnterBody notes that the calling goroutine is about to work on a batch.
func EnterBody(loader uint64, batch Batch) {
	mu.Lock()
	defer mu.Unlock()
	serial++
	loops[loader] = Loop{batch, loader, serial, goroutine.CurrentKey()}
	if len(loops) > maxLoops {
		maps.DeleteFunc(loops, func(_ uint64, l Loop) bool {
			return l.Body == 0 && l.Serial+maxLoops < serial
		})
	}
}

// LeaveLoop notes that a loop has ended, by a break or at its end.
func LeaveLoop(loader uint64, broke bool) {
	mu.Lock()
	defer mu.Unlock()
	if loop, known := loops[loader]; known && broke {
		loop.Body = 0
		loops[loader] = loop
	} else {
		delete(loops, loader)
	}
}

// Loops returns the unfinished loops, in the order in which their loaders were made.
func Loops() []Loop {
	mu.Lock()
	defer mu.Unlock()
	return slices.SortedFunc(maps.Values(loops), func(a, b Loop) int {
		return cmp.Compare(a.Loader, b.Loader)
	})
}
