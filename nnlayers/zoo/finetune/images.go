package finetune

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/internal/pixels"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data/images"
	"github.com/strut/strut/tensor/data/tables"
)

// planImages plans a classifier of the images in a folder.
func (j Job) planImages(ctx context.Context) (*plan, error) {
	if j.Columns != (tables.Columns{}) || j.MaxLength != 0 || j.Truncate {
		return nil, fmt.Errorf("%s is a folder of images, which have no columns or tokens", j.Data)
	}
	data, err := images.OpenFolder(j.Data)
	if err != nil {
		return nil, err
	}
	j.notef("Found %d images in %d classes, from %q to %q.",
		len(data.Files), len(data.Classes), data.Classes[0], data.Classes[len(data.Classes)-1])
	if len(data.Skipped) > 0 {
		j.notef("Files left out, as not images or in no class: %d, such as %s.",
			len(data.Skipped), data.Skipped[0])
	}
	p := &plan{task: ImageClassifier, classes: data.Classes, batch: 16}
	if p.examples, err = imageExamples(ctx, data.Files); err != nil {
		return nil, err
	}
	if err := j.checkClasses(p.examples, p.classes); err != nil {
		return nil, err
	}
	options := j.loading(pretrained.NewHead(data.Classes...))
	model, err := pretrained.Load[vision.Classifier](ctx, j.Model, options...)
	if err != nil {
		return nil, fmt.Errorf("a folder of images needs a vision model: %w", err)
	}
	preprocessing, err := pixels.Preprocessing(model.Preprocessor())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.Model, err)
	}
	plain := images.Dataset(data.Files, preprocessing, images.Augmentation{})
	// Only a small shift, since a flip or another colour can change an image's class.
	shift := images.Augmentation{Shift: preprocessing.OutputSize().Height / 32}
	varied := images.Dataset(data.Files, preprocessing, shift)
	p.load = func(indices []int, random *tensor.Generator) (batch, error) {
		source := varied
		if random == nil {
			source, random = plain, tensor.NewGenerator(0)
		}
		b, err := source.Batch(indices, random)
		return batch{[]*tensor.Tensor{b.Images}, b.Labels}, err
	}
	p.forward = func(inputs ...*tensor.Tensor) *tensor.Tensor { return model.Forward(inputs[0]) }
	p.save = func(folder string) error { return pretrained.Save(folder, model, nil) }
	err = p.trainWhole(model)
	if model.Preprocessor().ModelType == "dinov2" { // its features do not survive the usual rate
		p.rate /= 10
	}
	return p, err
}

// imageExamples decodes every file, so that a bad one is named before training starts.
func imageExamples(ctx context.Context, files []images.File) ([]example, error) {
	examples := make([]example, len(files))
	for i, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		image, err := images.Open(file.Path)
		if err != nil {
			return nil, err
		}
		examples[i] = example{content: sha256.Sum256(image.Pix), class: file.Label, targets: 1}
	}
	return examples, nil
}
