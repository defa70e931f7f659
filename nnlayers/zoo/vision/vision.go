// Package vision has what all models of images share: the interfaces [Classifier] and [Embedder],
// and the classifier that stands on a ViT, a DINOv2 or transformers' ResNet.
//
// Pixels are floats [batch, channels, height, width], prepared as the model's [Preprocessor] says.
// In eval mode any number of goroutines may run a model at once.
package vision

import (
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/tensor"
)

// A Classifier scores images. [ImageClassifier] and *resnet.Model are two.
type Classifier interface {
	module.Module
	// Forward maps pixels to logits [batch, labels].
	Forward(pixels *tensor.Tensor) *tensor.Tensor
	// Classes returns what the logits stand for, which also gives their scores and their loss.
	Classes() heads.Classes
	Preprocessor() Preprocessor
}

// An Embedder gives each image a vector. *vit.Model, *resnet.Body and *resnet.Model are three.
type Embedder interface {
	module.Module
	// Embed maps pixels to [batch, width].
	Embed(pixels *tensor.Tensor) *tensor.Tensor
	Preprocessor() Preprocessor
}

// PreprocessorFile holds the preprocessing of a model of transformers.
const PreprocessorFile = "preprocessor_config.json"

// Timm is the ModelType of timm's models.
const Timm = "timm"

// A Preprocessor says how images were prepared for a model's weights.
type Preprocessor struct {
	// ModelType is [Timm], or model_type of config.json.
	ModelType string
	// JSON is for images.ParseTimm if ModelType is Timm, and otherwise for
	// images.ParsePreprocessor. It is nil if the model came with none.
	JSON []byte
}
