package data_test

import (
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data"
)

type loader = *data.Loader[[]int]

func shuffled() loader { return data.NewLoader(noisy{size: 5}, 1, data.Shuffle(), data.Seed(1)) }

// train returns the batches up to the end of an epoch, and calls inside after each.
func train(l loader, epochs int, inside func()) (all []int) {
	for l.Epoch() < epochs {
		for batch := range l.Batches() {
			all = append(all, batch...)
			inside()
		}
	}
	return all
}

// firstOf returns the examples of one loop that breaks after limit batches.
func firstOf(l loader, limit int) (examples []int) {
	for batch := range l.Batches() {
		if examples = append(examples, batch[0]); len(examples) == limit {
			break
		}
	}
	return examples
}

func wantBatches(t *testing.T, what string, got, want []int) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func restored(t *testing.T, from loader) loader {
	t.Helper()
	dict, _ := from.StateDict()
	l := data.NewLoader(noisy{size: 5}, 1, data.Shuffle())
	if err := l.LoadStateDict(dict); err != nil {
		t.Fatal(err)
	}
	return l
}

func TestNestedLoopsAreWholeAndLeaveTheOuterAlone(t *testing.T) {
	l, orders := shuffled(), map[string]bool{}
	got := train(l, 3, func() {
		resumed := restored(t, l)
		whole := firstOf(l, -1)
		orders[fmt.Sprint(whole)] = true
		wantBatches(t, "a nested pass", slices.Sorted(slices.Values(whole)), []int{0, 1, 2, 3, 4})
		firstOf(l, 2)
		wantBatches(t, "a later checkpoint", train(restored(t, l), 3, func() {}), train(resumed, 3, func() {}))
	})
	wantBatches(t, "the outer loop", got, train(shuffled(), 3, func() {}))
	if len(orders) < 10 {
		t.Errorf("15 nested passes had only the orders %v", orders)
	}
}

func TestAbandonedLoopTakesNothingFromAnother(t *testing.T) {
	want := train(shuffled(), 3, func() {})
	for name, abandon := range map[string]func(loader){
		"break": func(l loader) { firstOf(l, 2) },
		"panic": func(l loader) {
			_ = tensor.Try(func() { train(l, 3, func() { _ = tensor.Ones(2).Select(0, 2) }) })
		},
		"pull": func(l loader) {
			next, stop := iter.Pull2(l.Batches())
			t.Cleanup(stop)
			_, _, _ = next()
		},
	} {
		l := shuffled()
		var got []int
		for l.Epoch() < 3 {
			abandon(l)
			for batch := range l.Batches() {
				got = append(got, batch...)
			}
		}
		wantBatches(t, name, got, want)
	}
}

func TestFewStepsAtATimeGoThroughEachEpoch(t *testing.T) {
	whole := shuffled()
	want := slices.Concat(firstOf(whole, -1), firstOf(whole, -1), firstOf(whole, -1))
	for steps := 1; steps <= 5; steps++ {
		var byEpochs, bySteps []int
		for l := shuffled(); l.Epoch() < 3; {
			some := firstOf(l, steps)
			if byEpochs = append(byEpochs, some...); len(some) == 0 {
				t.Errorf("a loop of %d steps was empty", steps)
			}
		}
		wantBatches(t, "counting epochs", byEpochs, want)
		for l := shuffled(); len(bySteps) < len(want); {
			some := firstOf(l, steps)
			if bySteps = append(bySteps, some...); len(some) != steps {
				t.Errorf("a loop of %d steps got %v", steps, some)
			}
		}
		wantBatches(t, "counting steps", bySteps[:len(want)], want)
	}
}

func TestWholeValidationAfterAShortOne(t *testing.T) {
	l := data.NewLoader(noisy{size: 5}, 1)
	firstOf(l, 2)
	for range 2 {
		wantBatches(t, "the examples", slices.Sorted(slices.Values(firstOf(l, -1))), []int{0, 1, 2, 3, 4})
	}
}

func TestLoopsThatTakeTurnsReachEveryExample(t *testing.T) {
	l, seen := data.NewLoader(noisy{size: 5}, 1), map[int]bool{}
	for range 6 {
		firstOf(l, 2)
		for batch := range l.Batches() {
			seen[batch[0]] = true
			break
		}
	}
	if len(seen) != 5 {
		t.Errorf("saw only %v", seen)
	}
}

func TestCheckpointInTheLoopResumesAtTheNextBatch(t *testing.T) {
	l, done := shuffled(), 0
	want := train(shuffled(), 3, func() {})
	train(l, 2, func() {
		done += 2
		wantBatches(t, "the rest", train(restored(t, l), 3, func() {}), want[done:])
		wantBatches(t, "the next", firstOf(restored(t, l), 1), want[done:done+1])
	})
}
