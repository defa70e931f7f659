package sentence_test

import (
	"testing"

	"github.com/strut/strut/nnlayers/zoo/internal/zootest"
	"github.com/strut/strut/nnlayers/zoo/sentence"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

var suite = zootest.Suite[*sentence.Model]{
	Run: func(_ *testing.T, m *sentence.Model, in state.Dict) state.Dict {
		return state.Dict{
			"vectors": m.ForwardPrompted(in["ids"], in["mask"], in["types"], 2),
			"length":  tensor.FromSlice([]int64{int64(m.MaxLength())}).Reshape(),
		}
	},
}

func TestTinyModelsMatch(t *testing.T)        { suite.Tiny(t) }
func TestPythonLoadsSavedModels(t *testing.T) { suite.Python(t) }
func TestHubModelsMatch(t *testing.T)         { suite.Hub(t, "sentence-transformers/all-MiniLM-L6-v2") }
