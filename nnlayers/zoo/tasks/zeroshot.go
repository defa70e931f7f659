package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers/zoo/tokenizer"
)

// Choices are labels that a model was not trained on.
type Choices struct {
	Labels []string
	// Template makes a statement of a label, which replaces its {}. The default is
	// "This example is {}."
	Template string
	// Several scores each label alone, so that several may apply. A lone label always is.
	Several bool
}

// ZeroShot scores labels of your own for each text, best first. The model must be one for natural
// language inference, such as facebook/bart-large-mnli. It reads each text once for each label.
func (c *Classifier) ZeroShot(
	ctx context.Context, texts []string, choices Choices,
) ([][]Label, error) {
	entails, contradicts, err := inferenceLabels(c.model.Classes().Labels)
	if err != nil {
		return nil, err
	}
	statements, err := choices.statements()
	if err != nil {
		return nil, err
	}
	encodings, err := eachInput(ctx, texts, func(text string) (pairs []tokenizer.Encoding, err error) {
		pairs = make([]tokenizer.Encoding, len(statements))
		for i := 0; i < len(pairs) && err == nil; i++ {
			pairs[i], err = c.encodePair(Pair{text, statements[i]}, tokenizer.OnlyFirst)
		}
		return pairs, err
	})
	if err != nil {
		return nil, err
	}
	logits, err := c.runGroups(ctx, encodings, c.model.Forward)
	if err != nil {
		return nil, err
	}
	return convert(logits, func(rows [][]float32) []Label {
		if choices.Several || len(rows) == 1 {
			return ranked(choices.Labels, convert(rows, func(row []float32) float64 {
				return softmax([]float32{row[entails], row[contradicts]})[0]
			}))
		}
		entailments := convert(rows, func(row []float32) float32 { return row[entails] })
		return ranked(choices.Labels, softmax(entailments))
	}), nil
}

func (c Choices) statements() ([]string, error) {
	template := cmp.Or(c.Template, "This example is {}.")
	switch {
	case len(c.Labels) == 0:
		return nil, errors.New("there are no labels to choose from")
	case !strings.Contains(template, "{}"):
		return nil, fmt.Errorf("the template %q has no {} for the label", template)
	}
	state := func(label string) string { return strings.ReplaceAll(template, "{}", label) }
	return convert(c.Labels, state), nil
}

// inferenceLabels finds the logits for "it follows" and for its opposite.
func inferenceLabels(labels []string) (entails, contradicts int, err error) {
	lower := convert(labels, strings.ToLower)
	find := func(prefix string) int {
		return slices.IndexFunc(lower, func(l string) bool { return strings.HasPrefix(l, prefix) })
	}
	entails, contradicts = find("entail"), find("contradict")
	switch {
	case entails < 0 || len(labels) < 2:
		err = fmt.Errorf("zero-shot classification needs a model with the label \"entailment\" and its "+
			"opposite, not %q; if they are only misnamed, set id2label with pretrained.Override", labels)
	case contradicts < 0 && entails == 0:
		contradicts = len(labels) - 1
	case contradicts < 0:
		contradicts = 0
	}
	return entails, contradicts, err
}
