package tasks

import (
	"context"
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
)

// A Pair is two texts that are read together, such as a question and a passage.
type Pair struct{ First, Second string }

// A Classifier labels texts or pairs. One with a single label is a reranker.
type Classifier struct {
	Reading
	model heads.Classifier
}

// LoadClassifier loads a model for sequence classification, such as a cross-encoder.
func LoadClassifier(
	ctx context.Context, name string, options ...pretrained.Option,
) (*Classifier, error) {
	return load(ctx, source{name, options}, newClassifier)
}

func newClassifier(ctx context.Context, s source, m heads.Classifier) (*Classifier, error) {
	r, err := s.reading(ctx, m, m.MaxLength())
	if err != nil {
		return nil, err
	}
	return &Classifier{r, m}, nil
}

// Classify returns all labels for each text, best first. The scores are a softmax, or sigmoids if
// there is one label or several may apply. Those of a regression are the model's own numbers.
func (c *Classifier) Classify(ctx context.Context, texts []string) ([][]Label, error) {
	return classify(ctx, c, texts, c.encode)
}

// ClassifyPairs is Classify for pairs.
func (c *Classifier) ClassifyPairs(ctx context.Context, pairs []Pair) ([][]Label, error) {
	return classify(ctx, c, pairs, func(p Pair) (tokenizer.Encoding, error) {
		return c.encodePair(p, tokenizer.LongestFirst)
	})
}

func classify[I any](
	ctx context.Context, c *Classifier, inputs []I, encode func(I) (tokenizer.Encoding, error),
) ([][]Label, error) {
	encodings, err := eachInput(ctx, inputs, encode)
	if err != nil {
		return nil, err
	}
	logits, err := c.run(ctx, encodings, c.model.Forward)
	if err != nil {
		return nil, err
	}
	return labelRows(c.model.Classes(), logits), nil
}

// Rerank returns how well each passage answers the query, in the passages' order. More is better.
func (c *Classifier) Rerank(
	ctx context.Context, query string, passages []string,
) ([]float64, error) {
	if labels := c.model.Classes().Labels; len(labels) != 1 {
		return nil, fmt.Errorf("a reranker has one label, and this model has %d; "+
			"call ClassifyPairs and choose one", len(labels))
	}
	labels, err := c.ClassifyPairs(ctx, convert(passages, func(p string) Pair { return Pair{query, p} }))
	if err != nil {
		return nil, err
	}
	return convert(labels, func(l []Label) float64 { return l[0].Score }), nil
}
