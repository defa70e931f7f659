package modernbert_test

import (
	"testing"

	"github.com/strut/strut/nnlayers/zoo/internal/zootest"
	"github.com/strut/strut/nnlayers/zoo/modernbert"
)

var suite = zootest.Suite[*modernbert.Model]{Run: zootest.States[*modernbert.Model]}

func TestTinyModelsMatch(t *testing.T)        { suite.Tiny(t) }
func TestPythonLoadsSavedModels(t *testing.T) { suite.Python(t) }
