package heads_test

import (
	"testing"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/internal/zootest"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// A scorer is any head but that for answers.
type scorer interface {
	Forward(ids, mask, types *tensor.Tensor) *tensor.Tensor
	Loss(ids, mask, types, targets *tensor.Tensor) *tensor.Tensor
}

func run(_ *testing.T, model module.Module, in state.Dict) state.Dict {
	ids, mask, types, targets := in["ids"], in["mask"], in["types"], in["targets"]
	if m, ok := model.(*heads.QuestionAnswerer); ok {
		start, end := m.Forward(ids, mask, types)
		first := func(x *tensor.Tensor) *tensor.Tensor { return x.Narrow(0, 0, 1) }
		return state.Dict{
			"start": zootest.Unpadded(start, mask), "end": zootest.Unpadded(end, mask),
			"loss": m.Loss(first(ids), first(mask), first(types), targets, targets.AddScalar(1)),
		}
	}
	m := model.(scorer)
	logits := m.Forward(ids, mask, types)
	if logits.Rank() == 3 {
		logits = zootest.Unpadded(logits, mask)
	}
	return state.Dict{"logits": logits, "loss": m.Loss(ids, mask, types, targets)}
}

var suite = zootest.Suite[module.Module]{Run: run}

func TestTinyModelsMatch(t *testing.T)        { suite.Tiny(t) }
func TestPythonLoadsSavedModels(t *testing.T) { suite.Python(t) }

func TestHubModelsMatch(t *testing.T) {
	suite.Hub(t, "cross-encoder/ms-marco-MiniLM-L6-v2",
		"distilbert/distilbert-base-cased-distilled-squad")
}
