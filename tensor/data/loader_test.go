package data_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data"
)

// noisy gives each index, and ends each batch with a random number.
type noisy struct {
	size int
	fail func() error
}

func (n noisy) Len() int { return n.size }

func (n noisy) Batch(indices []int, random *tensor.Generator) ([]int, error) {
	var err error
	if n.fail != nil && slices.Contains(indices, 4) {
		err = n.fail()
	}
	return append(indices, n.size+int(random.Uint64()>>40)), err
}

func take(t *testing.T, l *data.Loader[[]int], batches int) (all []int) {
	t.Helper()
	for batches > 0 {
		for batch, err := range l.Batches() {
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, batch...)
			if batches--; batches == 0 {
				break
			}
		}
	}
	return all
}

func Example() {
	loader := data.NewLoader(data.Tensors(tensor.Arange(0, 5, 1)), 2)
	for batch, err := range loader.Batches() {
		fmt.Println(batch[0], err)
	}
	// Output:
	// tensor([0, 1]) <nil>
	// tensor([2, 3]) <nil>
	// tensor([4]) <nil>
}

func ExampleDropLast() {
	loader := data.NewLoader(data.Tensors(tensor.Arange(0, 3, 1)), 2, data.DropLast())
	for loader.Epoch() < 2 {
		for batch, err := range loader.Batches() {
			fmt.Println(loader.Epoch(), batch[0], err)
		}
	}
	// Output:
	// 0 tensor([0, 1]) <nil>
	// 1 tensor([0, 1]) <nil>
}

// A bubble fails if a goroutine is left behind.
func TestResumesAnywhereAndLeavesNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want := take(t, data.NewLoader(noisy{size: 10}, 3, data.Shuffle(), data.Seed(1)), 9)
		for stop := 1; stop < 9; stop++ {
			first := data.NewLoader(noisy{size: 10}, 3, data.Shuffle(), data.Seed(1))
			got := take(t, first, stop)
			dict, _ := first.StateDict()
			second := data.NewLoader(noisy{size: 10}, 3, data.Shuffle())
			if err := second.LoadStateDict(dict); err != nil {
				t.Fatal(err)
			}
			if got = append(got, take(t, second, 9-stop)...); !slices.Equal(got, want) {
				t.Errorf("resumed after %d batches: %v, want %v", stop, got, want)
			}
			if data.NewLoader(noisy{size: 11}, 3).LoadStateDict(dict) == nil {
				t.Error("took the position in another data set")
			}
		}
	})
}

func TestEpochsAreDifferentPermutationsThatShardsCover(t *testing.T) {
	examples := func(batches []int) []int { return slices.DeleteFunc(batches, func(i int) bool { return i >= 10 }) }
	loader := func(index, count int) *data.Loader[[]int] {
		return data.NewLoader(noisy{size: 10}, 3, data.Shuffle(), data.Seed(1), data.Shard(index, count))
	}
	whole, shards := loader(0, 1), []*data.Loader[[]int]{loader(0, 2), loader(1, 2)}
	first, second := examples(take(t, whole, 4)), examples(take(t, whole, 4))
	var joined []int
	for n := range 8 {
		joined = append(joined, examples(take(t, shards[n%2], 1))...)
	}
	if slices.Equal(first, second) || !slices.Equal(first, joined) || len(slices.Compact(slices.Sorted(slices.Values(second)))) != 10 {
		t.Errorf("epochs %v and %v, shards %v", first, second, joined)
	}
}

func TestErrorsAndPanicsReachTheLoop(t *testing.T) {
	broken := errors.New("broken example")
	loader := data.NewLoader(noisy{10, func() error { return broken }}, 3)
	for _, want := range [][]error{{nil, broken}, {broken}} {
		var got []error
		for _, err := range loader.Batches() {
			got = append(got, err)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	panicking := noisy{10, func() error { _ = tensor.Ones(2).Select(0, 2); return nil }}
	if tensor.Try(func() { take(t, data.NewLoader(panicking, 3), 4) }) == nil {
		t.Error("the panic was lost")
	}
}

func TestShuffledShardsNeedASeed(t *testing.T) {
	if tensor.Try(func() { data.NewLoader(noisy{size: 10}, 2, data.Shuffle(), data.Shard(0, 2)) }) == nil {
		t.Error("each process would shuffle in its own way")
	}
}

func TestSizesBeyondTheDataSetTakeAllOfIt(t *testing.T) {
	got := take(t, data.NewLoader(noisy{size: 3}, math.MaxInt, data.Prefetch(math.MaxInt)), 1)
	if !slices.Equal(got[:len(got)-1], []int{0, 1, 2}) {
		t.Error(got)
	}
}
