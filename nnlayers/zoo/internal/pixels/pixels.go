// Package pixels joins the models of images to package images, which they do not import.
package pixels

import (
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/tensor/data/images"
)

// Preprocessing returns the steps that a model's files describe.
func Preprocessing(p vision.Preprocessor) (images.Preprocessing, error) {
	switch {
	case p.JSON == nil:
		return images.Preprocessing{}, fmt.Errorf("the model has no %s", vision.PreprocessorFile)
	case p.ModelType == vision.Timm:
		return images.ParseTimm(p.JSON)
	}
	return images.ParsePreprocessor(p.JSON, p.ModelType)
}
