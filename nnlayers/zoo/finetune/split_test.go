package finetune

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/strut/strut/internal/expect"
)

func TestSplitIsStratifiedAndKeepsDuplicatesTogether(t *testing.T) {
	var examples []example
	sizes := []int{1, 2, 400, 1, 100, 3}
	for class, size := range sizes {
		for i := range size {
			examples = append(examples, example{content: digestOf("%d %d", class, i/2), class: class})
		}
	}
	examples[0].content = examples[10].content // one text with two labels
	for seed := range uint64(20) {
		training, heldOut := split(examples, 0.1, seed)
		trained, held := map[digest]bool{}, make([]int, len(sizes))
		for _, i := range training {
			trained[examples[i].content] = true
		}
		for _, i := range heldOut {
			if held[examples[i].class]++; trained[examples[i].content] {
				t.Fatalf("example %d is on both sides", i)
			}
		}
		for class, size := range sizes {
			if held[class] == size || math.Abs(float64(held[class])-0.1*float64(size)) > 3 {
				t.Fatalf("it holds out %v of %v", held, sizes)
			}
		}
	}
	if textDigest("Hello  there", "b") != textDigest("B", " hello there") {
		t.Error("case, spacing and order make no other example")
	}
}

func TestBatchesAreWholeMixedAndHardlyPadded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	examples, all := make([]example, 10_000), make([]int, 10_000)
	for i := range examples { // sorted by class, with a long tail of lengths
		examples[i], all[i] = example{class: i / 200, tokens: 5 + int(10*random.ExpFloat64())}, i
	}
	var seen []int
	tokens, padded := 0, 0
	for _, batch := range epochBatches(examples, all, 32, random) {
		classes := map[int]bool{}
		for _, part := range parts(examples, batch, 1024) {
			size := len(part) * examples[part[len(part)-1]].tokens
			if padded += size; size > 1024 {
				t.Fatalf("a pass has %d tokens", size)
			}
			for _, i := range part {
				seen, tokens, classes[examples[i].class] = append(seen, i), tokens+examples[i].tokens, true
			}
		}
		if len(batch) < 31 || len(batch) > 32 || len(classes) < 15 {
			t.Fatalf("a batch has %d examples of %d classes", len(batch), len(classes))
		}
	}
	if slices.Sort(seen); !slices.Equal(seen, all) || float64(padded) > 1.03*float64(tokens) {
		t.Errorf("%d examples of %d tokens are padded to %d", len(seen), tokens, padded)
	}
}

func TestClassMeasures(t *testing.T) {
	accuracy, macroF1, commonest := classMeasures([]int64{0, 0, 1, 1, 2}, []int64{0, 0, 0, 1, 1}, 4)
	expect.CloseSlices(t, "the measures", []float64{accuracy, macroF1, commonest},
		[]float64{0.6, (0.8 + 0.5 + 0) / 3, 0.6}, expect.Tolerance{Relative: 1e-12})
}
