package bert_test

import (
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/tensor"
)

func TestFolderOfTheFirstVersionLoads(t *testing.T) {
	model, ids := suite.Load(t, "testdata/version1"), tensor.FromSlice([]int64{3, 1, 0}, 1, 3)
	states := model.Forward(ids, ids.NeScalar(0), nil)
	got := tensor.Cat(1, bert.MeanPool(states, ids.NeScalar(0)), model.Pool(states))
	want := tensor.FromSlice([]float32{
		1.1825855, -1.472229, 0.40256554, -0.11292207,
		-0.0073262285, -0.0009969076, -0.018466061, 0.07082564,
	}, 1, 8)
	if !got.AllClose(want, 1e-5, 1e-6) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestLongestTextLeavesOutUnusedPositions(t *testing.T) {
	for family, want := range map[bert.Family]int{bert.DistilBERT: 6, bert.RoBERTa: 4, bert.MPNet: 4} {
		model := bert.New(bert.Config{
			Family: family, Vocab: 3, Context: 6, Width: 2, Hidden: 2, Layers: 1, Heads: 1,
		})
		ids := tensor.Factory{DType: tensor.Int64}.Zeros(1, want+1)
		if got := model.Forward(ids.Narrow(1, 0, want), nil, nil).Size(1); got != model.MaxLength() {
			t.Errorf("%s takes %d tokens, and MaxLength is %d", family, got, model.MaxLength())
		}
		expect.Refused(t, "needs ids [batch, length] with 1 to", func() { model.Forward(ids, nil, nil) })
	}
}
