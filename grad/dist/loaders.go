package dist

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/goroutine"
	"github.com/strut/strut/internal/ranks"
)

// A source is the batch of a loader that a loss was computed from.
type source struct {
	ranks.Batch
	// Exact says that the loss is of this very batch, and not of an earlier one.
	Exact bool
}

// A sourceFinder tells the loaders that a replica trains on from others, such as validation's.
type sourceFinder struct {
	serial uint64   // of the newest batch at the previous loss
	moved  []uint64 // the loaders that had given a batch just before that loss
}

// find returns the loops that the caller is inside. If there are none, batches come by a
// channel, iter.Pull or a loop that breaks at once, and it returns the loaders that gave one
// before both this loss and the previous.
func (f *sourceFinder) find() []source {
	var enclosing, steady []source
	before := *f
	f.moved = nil
	for _, loop := range ranks.Loops() {
		if loop.Body == goroutine.CurrentKey() {
			enclosing = append(enclosing, source{loop.Batch, true})
		}
		if loop.Serial > before.serial {
			f.serial, f.moved = max(f.serial, loop.Serial), append(f.moved, loop.Loader)
			if slices.Contains(before.moved, loop.Loader) {
				steady = append(steady, source{loop.Batch, loop.Body == 0})
			}
		}
	}
	if len(enclosing) > 0 {
		return enclosing
	}
	return steady
}

const perRankAdvice = "or data.PerRank() if each rank has its own examples"

// noteSources finds the loaders behind one part of a batch, and refuses one that is not
// divided among the ranks.
func (r *Replica) noteSources() error {
	if r.world.comm == nil {
		return nil
	}
	for i := range r.sources { // of an earlier part, and ranks may have different numbers of parts
		r.sources[i].Exact = false
	}
	if found := r.finder.find(); len(found) > 0 {
		r.sources = found
	}
	for _, s := range r.sources {
		if s.Shards == r.world.Size() {
			continue
		}
		fault := "is not sharded, so each rank would train on all of it"
		if s.Shards > 1 {
			fault = fmt.Sprintf("has %d shards for %d ranks", s.Shards, r.world.Size())
		}
		return fmt.Errorf("dist: the loader %s; give it data.Shard(world.Rank(), world.Size()), %s",
			fault, perRankAdvice)
	}
	return nil
}

func appendSources(body []byte, sources []source) []byte {
	text, _ := json.Marshal(sources) // numbers and flags cannot fail
	return append(appendFloats(body, float64(len(text))), text...)
}

func cutSources(body []byte) (sources []source, rest []byte) {
	length, body := cutFloats(body, 1)
	_ = json.Unmarshal(body[:int(length[0])], &sources) // appendSources wrote it
	return sources, body[int(length[0]):]
}

// compareSources refuses shards that would overlap or miss examples.
func compareSources(byRank [][]source) error {
	for rank, own := range byRank {
		for other, theirs := range byRank[:rank] {
			if len(own) != len(theirs) { // a loader in another goroutine may not have moved
				continue
			}
			for i := range own {
				if fault := misfit(theirs[i], own[i]); fault != "" {
					return fmt.Errorf("dist: the loaders of ranks %d and %d %s, %s",
						other, rank, fault, perRankAdvice)
				}
			}
		}
	}
	return nil
}

// misfit says why a and b are not two shards of one batch, and what to do.
func misfit(a, b source) string {
	switch {
	case a.Shard == b.Shard:
		return fmt.Sprintf("both take shard %d; give them data.Shard(world.Rank(), world.Size())", a.Shard)
	case a.Plan.Shuffle && b.Plan.Shuffle && a.Plan.Seed != b.Plan.Seed:
		return "shuffle with different seeds, so their shards would overlap; give all the same data.Seed"
	case a.Plan != b.Plan:
		return fmt.Sprintf("differ, %+v against %+v; give all the same data and options",
			a.Plan, b.Plan)
	case a.Exact && b.Exact && (a.Epoch != b.Epoch || a.Number != b.Number):
		return fmt.Sprintf("are at batch %d of epoch %d and at batch %d of epoch %d; "+
			"restore and loop over them alike on all ranks", a.Number, a.Epoch, b.Number, b.Epoch)
	}
	return ""
}
