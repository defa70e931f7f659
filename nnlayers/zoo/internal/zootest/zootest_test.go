package zootest_test

import (
	"testing"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/internal/zootest"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/state"
)

var suite = zootest.Suite[module.Module]{Run: run}

func run(t *testing.T, model module.Module, in state.Dict) state.Dict {
	switch m := model.(type) {
	case *gpt2.Model:
		greedy := zootest.Greedy(t, m, in["ids"], 10)
		return state.Dict{"logits": m.Forward(in["ids"]), "greedy": greedy}
	case *bert.Model:
		states := m.Forward(in["ids"], nil, nil)
		return state.Dict{"states": states, "pooled": m.Pool(states)}
	}
	return state.Dict{"logits": model.(*resnet.Model).Forward(in["images"])}
}

func TestTinyModelsMatch(t *testing.T)        { suite.Tiny(t) }
func TestPythonLoadsSavedModels(t *testing.T) { suite.Python(t) }
