package data

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"sync"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/ranks"
	"github.com/strut/strut/tensor"
)

// A Loader hands out a data set in batches, and remembers how far it has come. It
// is for one goroutine.
type Loader[B any] struct {
	id        uint64
	dataset   Dataset[B]
	batchSize int
	options
	epoch, next int // epoch counts evaluations too, so that each pass has its own order
	epochs
	loops
	gathering sync.Mutex // nested loops each have a prefetcher
}

// An Option changes a Loader.
type Option func(*options)

type options struct {
	shuffle, dropLast bool
	seed              uint64
	seeded            bool
	prefetch, workers int
	weights           []float64 // of the examples, or nil
	shard, shards     int
	perRank           bool
}

// Shuffle takes each epoch in another order.
func Shuffle() Option { return func(o *options) { o.shuffle = true } }

// Seed fixes the loader's stream, which is otherwise split off the default generator.
func Seed(seed uint64) Option { return func(o *options) { o.seed, o.seeded = seed, true } }

// DropLast leaves out an epoch's last batch if it is short.
func DropLast() Option { return func(o *options) { o.dropLast = true } }

// Prefetch sets how many batches each worker makes ahead of the loop: 2 by default, at least 1.
func Prefetch(batches int) Option { return func(o *options) { o.prefetch = batches } }

// Workers makes n batches at a time, so the data set's Batch must be safe for concurrent use.
// The batches and their order are the same for any n.
func Workers(n int) Option { return func(o *options) { o.workers = n } }

// NewLoader returns a loader at the start of its first epoch. It panics with a
// *tensor.Error if a number makes no sense, or an epoch would have no batch.
func NewLoader[B any](dataset Dataset[B], batchSize int, opts ...Option) *Loader[B] {
	l := &Loader[B]{id: ranks.NewLoader(), dataset: dataset, batchSize: batchSize}
	l.options = options{seed: tensor.NewStream().Uint64(), prefetch: 2, workers: 1, shards: 1}
	for _, opt := range opts {
		opt(&l.options)
	}
	var cause error
	switch {
	case dataset == nil:
		cause = errors.New("the data set is nil")
	case l.shards > 1 && l.shuffle && !l.seeded:
		cause = errors.New("shuffled shards need one Seed in all processes, or they would overlap and miss examples")
	case batchSize < 1 || l.prefetch < 1 || l.workers < 1:
		cause = fmt.Errorf("the batch size %d, the prefetch %d and the workers %d must be positive",
			batchSize, l.prefetch, l.workers)
	case l.shard < 0 || l.shard >= l.shards:
		cause = fmt.Errorf("there is no shard %d of %d", l.shard, l.shards)
	case l.Len() == 0:
		cause = fmt.Errorf("%d examples make no batch of %d", dataset.Len(), batchSize)
	case l.weights != nil:
		cause = checkWeights(l.weights, dataset.Len())
	}
	if cause != nil {
		panic(core.NewError("data.NewLoader", cause))
	}
	return l
}

// Len returns the number of batches in an epoch.
func (l *Loader[B]) Len() int {
	examples := l.dataset.Len()
	if l.dropLast || examples%l.batchSize == 0 {
		return examples / l.batchSize
	}
	return examples/l.batchSize + 1
}

// plan returns the batches of an epoch from first up to end. They depend on the arguments
// alone, so it does not matter how far a prefetcher ran ahead.
func (l *Loader[B]) plan(seed uint64, epoch, first, end int) iter.Seq2[B, error] {
	random := rand.New(rand.NewPCG(seed, uint64(epoch)))
	order := make([]int, l.dataset.Len())
	for i := range order {
		order[i] = i
	}
	if l.weights != nil {
		drawWeighted(order, l.weights, random)
	} else if l.shuffle {
		random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	epochSeed := random.Uint64()
	workers := min(l.workers, l.Len())
	return prefetched(first, end, workers, workers*min(l.prefetch, l.Len()), func(n int) (B, error) {
		batch := order[n*l.batchSize : min((n+1)*l.batchSize, len(order))]
		from, to := len(batch)*l.shard/l.shards, len(batch)*(l.shard+1)/l.shards
		return l.gather(batch[from:to:to], tensor.NewGenerator(epochSeed+uint64(n*l.shards+l.shard)))
	})
}

func (l *Loader[B]) gather(indices []int, random *tensor.Generator) (B, error) {
	if l.workers == 1 {
		l.gathering.Lock()
		defer l.gathering.Unlock()
	}
	return l.dataset.Batch(indices, random)
}
