package dist

import (
	"cmp"
	"iter"
	"slices"
	"testing"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data"
)

type (
	loader  = *data.Loader[[]*tensor.Tensor]
	batches = iter.Seq2[[]*tensor.Tensor, error]
)

func loaderOf(rows int, opts ...data.Option) loader {
	return data.NewLoader(data.Tensors(tensor.Ones(rows, 4)), 6, opts...)
}

func sharded(w *World, rows int, opts ...data.Option) loader {
	return loaderOf(rows, append(opts, data.Shard(w.Rank(), w.Size()))...)
}

// trainOn takes a step on each batch.
func trainOn(w *World, all batches) error {
	model := newNet(0, tensor.Factory{})
	replica, err := w.Replicate(model)
	if err != nil {
		return err
	}
	for batch, err := range all {
		rows := batch[0].Size(0)
		if err := cmp.Or(err, replica.Backward(model.loss(batch[0], 0, rows), rows)); err != nil {
			return err
		}
	}
	return nil
}

func TestLoadersMustBeShardsOfOne(t *testing.T) {
	for phrase, build := range inOrder(map[string]func(*World) loader{
		"is not sharded":    func(*World) loader { return loaderOf(13, data.Shuffle()) },
		"has 7 shards for":  func(w *World) loader { return loaderOf(13, data.Shard(w.Rank(), 7)) },
		"both take shard 0": func(w *World) loader { return loaderOf(13, data.Shard(0, w.Size())) },
		"different seeds": func(w *World) loader {
			return sharded(w, 13, data.Shuffle(), data.Seed(uint64(w.Rank())))
		},
		"Examples:14": func(w *World) loader { return sharded(w, 13+w.Rank()) },
		"batch 1 of epoch 1": func(w *World) loader {
			l := sharded(w, 13)
			if w.Rank() == 0 {
				for range l.Batches() { //nolint:revive // an epoch that the others lack
				}
			}
			return l
		},
		"": func(w *World) loader { return loaderOf(13+w.Rank(), data.Shuffle(), data.PerRank()) },
	}) {
		onRanks(t, phrase, func(w *World) error { return trainOn(w, build(w).Batches()) })
	}
}

func TestValidationNeedsNoShards(t *testing.T) {
	onRanks(t, "", func(w *World) error {
		train, valid := sharded(w, 13), loaderOf(20)
		return trainOn(w, func(yield func([]*tensor.Tensor, error) bool) {
			for batch, err := range train.Batches() {
				for range valid.Batches() {
					break
				}
				if w.Rank() == 0 {
					for range train.Batches() { //nolint:revive // as for an accuracy
					}
				}
				if !yield(batch, err) {
					return
				}
			}
		})
	})
}

func TestAccumulatedEpochMustBeShardedToo(t *testing.T) {
	onRanks(t, "is not sharded", func(w *World) error {
		model := newNet(0, tensor.Factory{})
		replica, err := w.Replicate(model)
		if err != nil {
			return err
		}
		for batch := range loaderOf(12).Batches() {
			_ = replica.Accumulate(model.loss(batch[0], 0, 6), 6) // Backward repeats the error
		}
		return replica.Backward(nil, 0)
	})
}

// detours hand batches to a step that is outside the loader's loop.
var detours = map[string]func(loader) batches{
	"pull": func(l loader) batches {
		return func(yield func([]*tensor.Tensor, error) bool) {
			next, stop := iter.Pull2(l.Batches())
			defer stop()
			for batch, err, more := next(); more && yield(batch, err); {
				batch, err, more = next()
			}
		}
	},
	"break": func(l loader) batches {
		next := func() ([]*tensor.Tensor, error) {
			for batch, err := range l.Batches() {
				return batch, err
			}
			panic("an empty pass")
		}
		return func(yield func([]*tensor.Tensor, error) bool) {
			for step := 0; step < 9 && yield(next()); {
				step++
			}
		}
	},
}

func TestLoadersAreFoundOutsideTheirLoops(t *testing.T) {
	for name, detour := range inOrder(detours) {
		var finder sourceFinder
		var found []int
		finder.find()
		for range detour(loaderOf(18)) {
			found = append(found, len(finder.find()))
		}
		if !slices.Equal(found[:3], []int{0, 1, 1}) {
			t.Errorf("%s: found %v loaders", name, found)
		}
		if launched == nil {
			continue // ranks that are goroutines would find each other's loaders
		}
		for phrase, build := range inOrder(map[string]func(*World) loader{
			"is not sharded": func(*World) loader { return loaderOf(30) },
			"different seeds": func(w *World) loader {
				return sharded(w, 30, data.Shuffle(), data.Seed(uint64(w.Rank())))
			},
			"": func(w *World) loader {
				return sharded(w, 30, data.Shuffle(), data.Seed(1))
			},
		}) {
			onRanks(t, phrase, func(w *World) error { return trainOn(w, detour(build(w))) })
		}
	}
}
