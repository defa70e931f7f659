package vision_test

import (
	"testing"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/internal/zootest"
	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

var suite = zootest.Suite[nnlayers.Layer]{
	Run: func(_ *testing.T, model nnlayers.Layer, inputs state.Dict) state.Dict {
		outputs, name := state.Dict{}, ".features"
		if _, ok := model.(vision.Classifier); ok {
			name = ".logits"
		}
		var dtype tensor.DType
		for _, p := range module.Parameters(model) {
			dtype = p.Stored().DType()
		}
		for size, pixels := range inputs {
			pixels = pixels.To(dtype)
			outputs[size+name] = model.Forward(pixels)
			if embedder, ok := model.(vision.Embedder); ok {
				outputs[size+".embedding"] = embedder.Embed(pixels)
			}
		}
		return outputs
	},
}

func TestTinyModelsMatch(t *testing.T)        { suite.Tiny(t) }
func TestPythonLoadsSavedModels(t *testing.T) { suite.Python(t) }

func TestHubModels(t *testing.T) {
	suite.Hub(t, "microsoft/resnet-50", "facebook/dinov2-small")
}
