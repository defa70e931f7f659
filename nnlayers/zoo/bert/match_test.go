package bert_test

import (
	"testing"

	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/internal/zootest"
)

var suite = zootest.Suite[*bert.Model]{Run: zootest.States[*bert.Model]}

func TestTinyModelsMatch(t *testing.T)        { suite.Tiny(t) }
func TestPythonLoadsSavedModels(t *testing.T) { suite.Python(t) }
