package finetune

import (
	"cmp"
	"context"
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data/tables"
)

func (j Job) readTable() (*tables.Table, error) {
	table, err := tables.Read(j.Data)
	if err != nil {
		return nil, err
	}
	for _, note := range table.Notes {
		j.notef("%s", note)
	}
	return table, nil
}

// planTexts plans a classifier of texts, or of pairs of them.
func (j Job) planTexts(ctx context.Context) (*plan, error) {
	table, err := j.readTable()
	if err != nil {
		return nil, err
	}
	data, err := table.Labelled(j.Columns)
	if err != nil {
		return nil, err
	}
	texts := fmt.Sprintf("%q", data.Columns.Text)
	if data.Columns.Pair != "" {
		texts += fmt.Sprintf(" and %q", data.Columns.Pair)
	}
	j.notef("The text is in %s, and the label in %q: %d classes.",
		texts, data.Columns.Label, len(data.Classes))
	p := &plan{task: TextClassifier, classes: data.Classes, batch: 32, partTokens: 1024}
	for _, e := range data.Examples {
		p.examples = append(p.examples,
			example{content: textDigest(e.Text, e.Pair), class: e.Label, targets: 1})
	}
	if err := j.checkClasses(p.examples, p.classes); err != nil {
		return nil, err
	}

	options := j.loading(pretrained.NewHead(data.Classes...))
	model, err := pretrained.Load[heads.Classifier](ctx, j.Model, options...)
	if err != nil {
		return nil, fmt.Errorf("a file of texts needs a text encoder or a decoder: %w", err)
	}
	words, err := pretrained.LoadTokenizer(ctx, j.Model, j.loading()...)
	if err != nil {
		return nil, err
	}
	encodings, err := j.encodeLabelled(data, words, model.MaxLength())
	if err != nil {
		return nil, err
	}
	for i, e := range encodings {
		p.examples[i].tokens, p.examples[i].exact = len(e.IDs), digestOf("%v", e.IDs)
	}
	p.load = func(indices []int, _ *tensor.Generator) (batch, error) {
		rows, labels := make([]tokenizer.Encoding, len(indices)), make([]int64, len(indices))
		for row, i := range indices {
			rows[row], labels[row] = encodings[i], int64(p.examples[i].class)
		}
		b := words.Pad(rows, tokenizer.Padding{Side: tokenizer.Right})
		return batch{[]*tensor.Tensor{b.IDs, b.Mask, b.TypeIDs}, tensor.FromSlice(labels)}, nil
	}
	p.forward = func(inputs ...*tensor.Tensor) *tensor.Tensor {
		ids, mask, types := inputs[0], inputs[1], inputs[2]
		return model.Forward(ids, mask, types)
	}
	p.save = func(folder string) error { return pretrained.Save(folder, model, words) }
	return p, p.trainWhole(model)
}

// limit returns the most tokens in an example, for a model that takes so many.
func (j Job) limit(most int) (int, error) {
	if j.MaxLength > most {
		return 0, fmt.Errorf("the max-length is %d, but %s takes at most %d tokens",
			j.MaxLength, j.Model, most)
	}
	return cmp.Or(j.MaxLength, most), nil
}

func (j Job) encodeLabelled(
	data *tables.Labelled, words *pretrained.Tokenizer, most int,
) ([]tokenizer.Encoding, error) {
	limit, err := j.limit(most)
	if err != nil {
		return nil, err
	}
	var encodings []tokenizer.Encoding
	var tooLong []int
	for _, e := range data.Examples {
		input := tokenizer.Text(e.Text)
		if data.Columns.Pair != "" {
			input = tokenizer.Pair(e.Text, e.Pair)
		}
		// Untrusted, as package tasks will read the texts.
		encoding, err := words.Tokenize(input, tokenizer.Options{Limit: limit, Untrusted: true})
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", j.Data, e.Line, err)
		}
		if encoding.Truncated() {
			tooLong = append(tooLong, e.Line)
		}
		encodings = append(encodings, tokenizer.Encoding{IDs: encoding.IDs, TypeIDs: encoding.TypeIDs})
	}
	return encodings, j.checkLengths(tooLong, limit)
}
