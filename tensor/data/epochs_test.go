package data_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data"
)

func differentiate(t *testing.T) {
	t.Helper()
	if err := grad.Backward(tensor.Ones(1).RequireGrad().Sum()); err != nil {
		t.Fatal(err)
	}
}

func TestEvaluationBetweenEpochsIsNoEpoch(t *testing.T) {
	for _, phases := range []string{"te", "et", "tee", "ete"} { // train and evaluate
		for _, resumes := range []bool{false, true} {
			l, steps := shuffled(), 0
			for l.Epoch() < 4 {
				for _, phase := range phases {
					for range l.Batches() {
						if phase == 't' {
							differentiate(t)
							steps++
						}
					}
					_ = l.Epoch() // as for a log
				}
				if resumes {
					l = restored(t, l)
				}
			}
			if steps != 20 {
				t.Errorf("%s, resuming %t: got %d steps, want 20", phases, resumes, steps)
			}
		}
	}
}

func TestResumeAmongEvaluationsKeepsTheEpochs(t *testing.T) {
	run := func(l loader, saved func(loader)) (all []int) {
		for l.Epoch() < 3 {
			for batch := range l.Batches() {
				differentiate(t)
				all = append(all, batch...)
				saved(l)
			}
			firstOf(l, -1)
		}
		return all
	}
	var rests [][]int
	want := run(shuffled(), func(l loader) { rests = append(rests, run(restored(t, l), func(loader) {})) })
	for i, rest := range rests {
		wantBatches(t, "the rest", rest, want[2*(i+1):])
	}
}

func TestEpochsWithoutTrainingStillEnd(t *testing.T) {
	l := shuffled()
	train(l, 2, func() { differentiate(t) })
	if got := len(train(l, 5, func() {})) / 2; got != 15 {
		t.Errorf("got %d batches in three epochs, want 15", got)
	}
}

func TestResumeInsideAnEpochNeedsTheSameOptions(t *testing.T) {
	for _, opts := range [][]data.Option{nil, {data.Shuffle(), data.DropLast()}} {
		l, other := data.NewLoader(noisy{size: 5}, 2, data.Shuffle()), data.NewLoader(noisy{size: 5}, 2, opts...)
		firstOf(l, 1)
		dict, _ := l.StateDict()
		if err := other.LoadStateDict(dict); err == nil || !strings.Contains(err.Error(), "Shuffle true and DropLast false") {
			t.Errorf("inside an epoch: got %v", err)
		}
		firstOf(l, 2)
		dict, _ = l.StateDict()
		if err := other.LoadStateDict(dict); err != nil || other.Epoch() != 1 {
			t.Errorf("between epochs: got epoch %d and %v", other.Epoch(), err)
		}
	}
}

func TestPositionAloneLoads(t *testing.T) {
	l := data.NewLoader(noisy{size: 5}, 1)
	if err := l.LoadStateDict(map[string]*tensor.Tensor{"position": tensor.FromSlice([]int64{1, 2, 3, 1, 5})}); err != nil {
		t.Fatal(err)
	}
	if rest := firstOf(l, -1); !slices.Equal(rest, []int{3, 4}) || l.Epoch() != 3 {
		t.Errorf("got %v and then epoch %d", rest, l.Epoch())
	}
}
