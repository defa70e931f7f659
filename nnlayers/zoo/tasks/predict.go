package tasks

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/sentence"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/nnlayers/zoo/vision"
	"github.com/strut/strut/nnlayers/zoo/whisper"
)

// A Prediction has one field that is not nil. Its JSON is a line of strut predict --json.
type Prediction struct {
	Labels    []Label   `json:"labels,omitzero"`
	Entities  []Entity  `json:"entities,omitzero"`
	Embedding []float32 `json:"embedding,omitzero"`
	*Answer
	*Written
}

// A Predictor does whichever task its model is made for.
type Predictor struct {
	// Task names it, as in "question answering".
	Task string
	// Reading is that of the task. It is nil if the inputs are the paths of images or sounds.
	Reading *Reading

	// Each is nil if the task takes no such inputs.
	singles predict[string]
	pairs   predict[Pair]
}

// LoadPredictor picks the task from the model. One with only a head for masked words gives labels
// for a text with a mask, and an embedding for any other.
func LoadPredictor(
	ctx context.Context, name string, options ...pretrained.Option,
) (*Predictor, error) {
	return load(ctx, source{name, options}, newPredictor)
}

// TakesSingles reports whether Predict can be used.
func (p *Predictor) TakesSingles() bool { return p.singles != nil }

// TakesPairs reports whether PredictPairs can be used.
func (p *Predictor) TakesPairs() bool { return p.pairs != nil }

// Predict takes texts, or the paths of files. A blank path gives an empty prediction.
func (p *Predictor) Predict(ctx context.Context, inputs []string) ([]Prediction, error) {
	if !p.TakesSingles() {
		return nil, fmt.Errorf("%s needs pairs of texts; call PredictPairs", p.Task)
	}
	return p.singles(ctx, inputs)
}

// PredictPairs is for classifiers and for questions with their passages.
func (p *Predictor) PredictPairs(ctx context.Context, pairs []Pair) ([]Prediction, error) {
	if !p.TakesPairs() {
		return nil, fmt.Errorf("%s takes no pairs of texts; call Predict", p.Task)
	}
	return p.pairs(ctx, pairs)
}

func newPredictor(ctx context.Context, s source, model module.Module) (*Predictor, error) {
	switch m := model.(type) {
	case heads.Classifier:
		t, err := newClassifier(ctx, s, m)
		if err != nil {
			return nil, err
		}
		return &Predictor{
			"text classification", &t.Reading, as(labelled, t.Classify), as(labelled, t.ClassifyPairs),
		}, nil
	case *heads.TokenClassifier:
		t, err := newEntityFinder(ctx, s, m)
		if err != nil {
			return nil, err
		}
		return &Predictor{"finding entities", &t.Reading, as(found, t.Find), nil}, nil
	case *heads.QuestionAnswerer:
		t, err := newAnswerer(ctx, s, m)
		if err != nil {
			return nil, err
		}
		return &Predictor{"question answering", &t.Reading, nil, as(answered, t.Answer)}, nil
	case *heads.MaskedLM:
		return newMaskedPredictor(ctx, s, m)
	case *sentence.Model, heads.Encoder:
		t, err := newEmbedder(ctx, s, m)
		if err != nil {
			return nil, err
		}
		return &Predictor{"text embedding", &t.Reading, as(embedded, t.Embed), nil}, nil
	case pretrained.LanguageModel, seq2seq.TextModel:
		t, err := newGenerator(ctx, s, m)
		if err != nil {
			return nil, err
		}
		return &Predictor{"text generation", &t.Reading, as(wrote, t.Generate), nil}, nil
	}
	return newFilePredictor(ctx, s, model)
}

func newMaskedPredictor(ctx context.Context, s source, m *heads.MaskedLM) (*Predictor, error) {
	f, err := newFiller(ctx, s, m)
	if err != nil {
		return nil, err
	}
	pooled := sentence.New(m.Body, sentence.Mean)
	embed := func(ctx context.Context, texts []string) ([][]float32, error) {
		return (&Embedder{Reading: f.Reading, model: pooled}).Embed(ctx, texts)
	}
	hasMask := func(text string) bool { return strings.Contains(text, f.Mask()) }
	singles := either(hasMask, as(labelled, f.Fill), as(embedded, embed))
	return &Predictor{"filling masks", &f.Reading, singles, nil}, nil
}

func newFilePredictor(ctx context.Context, s source, model module.Module) (*Predictor, error) {
	switch m := model.(type) {
	case vision.Classifier:
		t, err := newImageClassifier(ctx, s, m)
		if err != nil {
			return nil, err
		}
		return filePredictor("image classification", as(labelled, t.ClassifyFiles), labelled([]Label{})), nil
	case vision.Embedder:
		t, err := newImageEmbedder(ctx, s, m)
		if err != nil {
			return nil, err
		}
		return filePredictor("image embedding", as(embedded, t.EmbedFiles), embedded([]float32{})), nil
	case *whisper.Model:
		t, err := newTranscriber(ctx, s, m)
		if err != nil {
			return nil, err
		}
		files := func(ctx context.Context, paths []string) ([]Written, error) {
			return t.TranscribeFiles(ctx, paths)
		}
		return filePredictor("transcription", as(wrote, files), wrote(Written{})), nil
	}
	return nil, fmt.Errorf("%q is a %T, for which there is no task", s.name, model)
}

func filePredictor(task string, files predict[string], empty Prediction) *Predictor {
	isBlank := func(path string) bool { return strings.TrimSpace(path) == "" }
	blanks := func(_ context.Context, paths []string) ([]Prediction, error) {
		return convert(paths, func(string) Prediction { return empty }), nil
	}
	return &Predictor{Task: task, singles: either(isBlank, blanks, files)}
}

type predict[I any] func(context.Context, []I) ([]Prediction, error)

func labelled(l []Label) Prediction   { return Prediction{Labels: l} }
func found(e []Entity) Prediction     { return Prediction{Entities: e} }
func embedded(v []float32) Prediction { return Prediction{Embedding: v} }
func answered(a Answer) Prediction    { return Prediction{Answer: &a} }
func wrote(w Written) Prediction      { return Prediction{Written: &w} }

// as wraps each result of a task.
func as[I, R any](wrap func(R) Prediction, task func(context.Context, []I) ([]R, error)) predict[I] {
	return func(ctx context.Context, inputs []I) ([]Prediction, error) {
		results, err := task(ctx, inputs)
		if err != nil {
			return nil, err
		}
		return convert(results, wrap), nil
	}
}

// either gives the inputs that pass a test to one task, and the rest to another.
func either(test func(string) bool, passing, others predict[string]) predict[string] {
	return func(ctx context.Context, inputs []string) ([]Prediction, error) {
		var indexes [2][]int
		for i, input := range inputs {
			if test(input) {
				indexes[0] = append(indexes[0], i)
			} else {
				indexes[1] = append(indexes[1], i)
			}
		}
		all := make([]Prediction, len(inputs))
		for side, task := range []predict[string]{passing, others} {
			some, err := task(ctx, pick(inputs, indexes[side]))
			if bad, ok := errors.AsType[*InputError](err); ok {
				return nil, &InputError{indexes[side][bad.Index], bad.Err}
			} else if err != nil {
				return nil, err
			}
			for i, prediction := range some {
				all[indexes[side][i]] = prediction
			}
		}
		return all, nil
	}
}
