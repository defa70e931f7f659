package tasks

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/internal/pixels"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data/images"
)

// An ImageClassifier labels images.
type ImageClassifier struct {
	viewer
	model vision.Classifier
}

// LoadImageClassifier loads a model for image classification, of transformers or of timm.
func LoadImageClassifier(
	ctx context.Context, name string, options ...pretrained.Option,
) (*ImageClassifier, error) {
	return load(ctx, source{name, options}, newImageClassifier)
}

func newImageClassifier(
	_ context.Context, s source, m vision.Classifier,
) (*ImageClassifier, error) {
	v, err := s.viewer(m, m.Preprocessor(), m.Forward)
	if err != nil {
		return nil, err
	}
	return &ImageClassifier{v, m}, nil
}

// Classify returns all labels for each image, best first, scored as [Classifier.Classify] does.
func (c *ImageClassifier) Classify(ctx context.Context, pictures []image.Image) ([][]Label, error) {
	return c.label(view(ctx, c.viewer, pictures, fromImage))
}

// ClassifyFiles is Classify for JPEG, PNG and WebP files, of which it holds one at a time.
func (c *ImageClassifier) ClassifyFiles(ctx context.Context, paths []string) ([][]Label, error) {
	return c.label(view(ctx, c.viewer, paths, images.Open))
}

func (c *ImageClassifier) label(logits [][]float32, err error) ([][]Label, error) {
	if err != nil {
		return nil, err
	}
	return labelRows(c.model.Classes(), logits), nil
}

// An ImageEmbedder gives each image a vector: the pooled output of transformers, or timm's.
type ImageEmbedder struct{ viewer }

// LoadImageEmbedder loads a model of images, and leaves out its classifier if it has one.
func LoadImageEmbedder(
	ctx context.Context, name string, options ...pretrained.Option,
) (*ImageEmbedder, error) {
	return load(ctx, source{name, options}, newImageEmbedder)
}

func newImageEmbedder(_ context.Context, s source, m vision.Embedder) (*ImageEmbedder, error) {
	v, err := s.viewer(m, m.Preprocessor(), m.Embed)
	if err != nil {
		return nil, err
	}
	return &ImageEmbedder{v}, nil
}

// Embed returns a vector for each image.
func (e *ImageEmbedder) Embed(ctx context.Context, pictures []image.Image) ([][]float32, error) {
	return view(ctx, e.viewer, pictures, fromImage)
}

// EmbedFiles is Embed for JPEG, PNG and WebP files, of which it holds one at a time.
func (e *ImageEmbedder) EmbedFiles(ctx context.Context, paths []string) ([][]float32, error) {
	return view(ctx, e.viewer, paths, images.Open)
}

// A viewer prepares images as a model's files say, and runs the model on them.
type viewer struct {
	preprocessing images.Preprocessing
	forward       func(pixels *tensor.Tensor) *tensor.Tensor
	device        tensor.Device
	dtype         tensor.DType
}

func (s source) viewer(
	m module.Module, p vision.Preprocessor, forward func(*tensor.Tensor) *tensor.Tensor,
) (viewer, error) {
	preprocessing, err := pixels.Preprocessing(p)
	if err != nil {
		return viewer{}, fmt.Errorf("cannot load %q: %w", s.name, err)
	}
	v := viewer{preprocessing: preprocessing, forward: forward}
	for _, weight := range module.Parameters(m) {
		v.device, v.dtype = weight.Stored().Device(), weight.Stored().DType()
		break
	}
	return v, nil
}

func fromImage(picture image.Image) (*images.Image, error) {
	if picture == nil || picture.Bounds().Empty() {
		return nil, errors.New("the image has no pixels")
	}
	return images.FromImage(picture), nil
}

// batchPixels is eight images of the usual size.
const batchPixels = 8 * 224 * 224

// view returns the model's row for each input. Images whose size is not fixed run one at a time.
func view[I any](
	ctx context.Context, v viewer, inputs []I, open func(I) (*images.Image, error),
) (rows [][]float32, err error) {
	size, count := v.preprocessing.OutputSize(), 1
	if size.Height*size.Width > 0 {
		count = max(batchPixels/(size.Height*size.Width), 1)
	}
	for batch := range slices.Chunk(inputs, count) {
		prepared := make([]*tensor.Tensor, len(batch))
		for i, input := range batch {
			picture, err := open(input)
			if err == nil {
				prepared[i], err = v.preprocessing.Tensor(picture)
			}
			if err != nil {
				return nil, &InputError{len(rows) + i, err}
			}
		}
		more, err := infer(ctx, v.device, func(in ...*tensor.Tensor) *tensor.Tensor {
			return v.forward(tensor.Cat(0, in...).To(v.dtype))
		}, prepared...)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}
