package gpt2_test

import (
	"testing"

	"github.com/strut/strut/nnlayers/zoo/internal/zootest"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
)

var suite = zootest.Suite[pretrained.TrainableLanguageModel]{Run: zootest.RunDecoder}

func TestTinyModels(t *testing.T) { suite.Tiny(t) }

func TestPythonLoadsSavedModels(t *testing.T) { suite.Python(t) }

func TestHubModels(t *testing.T) { suite.Hub(t, "openai-community/gpt2") }
