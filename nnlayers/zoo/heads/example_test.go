package heads_test

import (
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/tensor"
)

func Example() {
	body := bert.New(bert.Config{Vocab: 100, Context: 64, Width: 16, Hidden: 32, Layers: 2, Heads: 4})
	model := heads.NewSequenceClassifier(body, []string{"bad", "fair", "good"})
	ids := tensor.FromSlice([]int64{7, 8, 9, 5, 6, 0}, 2, 3)
	scores := model.Classes().Scores(model.Forward(ids, ids.NeScalar(0), nil))
	fmt.Printf("%v %.1f\n", scores.Shape(), scores.Sum().Item())
	// Output: [2 3] 2.0
}
