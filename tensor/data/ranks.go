package data

import "github.com/strut/strut/internal/ranks"

// Shard makes the loader give only part index of count of each batch, so that count
// processes with one Seed together see the batches that one alone would. The part
// of a short last batch may be empty. With Shuffle it needs Seed.
func Shard(index, count int) Option { return func(o *options) { o.shard, o.shards = index, count } }

// PerRank says that the program itself gives each rank its own examples, as when each reads
// other files. Without it, a replica refuses to train on loaders that are not the shards of one.
func PerRank() Option { return func(o *options) { o.perRank = true } }

// watched returns a yield that tells grad/dist of each batch, and what to call after the loop.
func (l *Loader[B]) watched(yield func(B, error) bool) (watched func(B, error) bool, leave func()) {
	if l.perRank || !ranks.Several.Load() {
		return yield, func() {}
	}
	wantsMore := true
	watched = func(batch B, err error) bool {
		plan := ranks.Plan{Examples: l.dataset.Len(), BatchSize: l.batchSize, DropLast: l.dropLast, Shuffle: l.shuffle}
		if l.shuffle {
			plan.Seed = l.seed
		}
		ranks.EnterBody(l.id, ranks.Batch{Shard: l.shard, Shards: l.shards, Plan: plan, Epoch: l.epoch, Number: l.next})
		wantsMore = yield(batch, err)
		return wantsMore
	}
	return watched, func() { ranks.LeaveLoop(l.id, !wantsMore) }
}
