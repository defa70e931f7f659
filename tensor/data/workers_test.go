package data_test

import (
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data"
)

// numbered gives the indices of a batch and a random number, after calling before.
type numbered struct {
	length int
	before func()
}

func (d numbered) Len() int { return d.length }

func (d numbered) Batch(indices []int, random *tensor.Generator) ([]int, error) {
	if d.before != nil {
		d.before()
	}
	return append(slices.Clone(indices), int(random.Uint64()>>40)), nil
}

func joinBatches(t *testing.T, loader *data.Loader[[]int], batches int) (all []int) {
	t.Helper()
	for batch, err := range loader.Batches() {
		expect.NoError(t, err)
		if all, batches = append(all, batch...), batches-1; batches == 0 {
			break
		}
	}
	return all
}

func TestWorkersGiveTheSameBatchesAndResume(t *testing.T) {
	weights := make([]float64, 50)
	for i := range weights {
		weights[i] = float64(i)
	}
	for _, order := range []data.Option{data.Shuffle(), data.Weighted(weights)} {
		newLoader := func(workers int, seed uint64) *data.Loader[[]int] {
			return data.NewLoader(numbered{length: 50}, 4, order, data.Seed(seed), data.Workers(workers))
		}
		first, second := newLoader(4, 1), newLoader(3, 2)
		got := joinBatches(t, first, 5)
		dict, err := first.StateDict()
		expect.NoError(t, err)
		expect.NoError(t, second.LoadStateDict(dict))
		if got, want := append(got, joinBatches(t, second, -1)...), joinBatches(t, newLoader(1, 1), -1); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestWorkersRunAtOnce(t *testing.T) {
	var met sync.WaitGroup
	met.Add(3)
	meeting := numbered{length: 3, before: func() { met.Done(); met.Wait() }}
	if got := joinBatches(t, data.NewLoader(meeting, 1, data.Workers(3)), -1); len(got) != 6 {
		t.Errorf("got %v", got)
	}
}

func TestWeightedFollowsTheWeights(t *testing.T) {
	weights := make([]float64, 4000)
	weights[1], weights[3998] = 1, 3
	counts := map[int]int{}
	loader := data.NewLoader(numbered{length: 4000}, 4000, data.Weighted(weights), data.Seed(1))
	for _, index := range joinBatches(t, loader, 1)[:4000] {
		counts[index]++
	}
	if len(counts) != 2 || math.Abs(float64(counts[3998])-3000) > 100 {
		t.Errorf("drew %v", counts)
	}
	for phrase, weights := range map[string][]float64{
		"0 weights for 2 examples": nil, "weight -1": {1, -1}, "weight NaN": {math.NaN(), 1},
		"add up to 0": {0, 0}, "add up to +Inf": {1, math.Inf(1)},
	} {
		err := tensor.Try(func() { data.NewLoader(numbered{length: 2}, 1, data.Weighted(weights)) })
		expect.Error(t, err, phrase)
	}
}
