package tasks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/tensor"
)

// A Filler guesses masked words. The mask is the one special token that it always finds in a text.
type Filler struct {
	Reading
	// Guesses is how many words are returned for a mask. Loading sets it to 5.
	Guesses int

	model  *heads.MaskedLM
	maskID int64
}

// LoadFiller loads a model with a head for masked words.
func LoadFiller(ctx context.Context, name string, options ...pretrained.Option) (*Filler, error) {
	return load(ctx, source{name, options}, newFiller)
}

func newFiller(ctx context.Context, s source, m *heads.MaskedLM) (*Filler, error) {
	r, err := s.reading(ctx, m, m.Body.MaxLength())
	if err != nil {
		return nil, err
	}
	id, ok := r.tokenizer.Special(tokenizer.MASK)
	if !ok {
		return nil, fmt.Errorf("the tokenizer of %q has no mask_token", s.name)
	}
	return &Filler{Reading: r, Guesses: 5, model: m, maskID: id}, nil
}

// Mask returns what stands for the missing word in a text, such as "[MASK]" or "<mask>".
func (f *Filler) Mask() string { return f.tokenizer.SpecialTokens()[tokenizer.MASK] }

// Fill returns the likeliest words for the one mask in each text, best first.
func (f *Filler) Fill(ctx context.Context, texts []string) ([][]Label, error) {
	if f.Guesses < 1 {
		return nil, fmt.Errorf("the number of Guesses is %d, and must be at least 1", f.Guesses)
	}
	encodings, err := eachInput(ctx, texts, f.encodeMasked)
	if err != nil {
		return nil, err
	}
	rows, err := f.run(ctx, encodings, f.guess)
	if err != nil {
		return nil, err
	}
	return convert(rows, func(row []float32) []Label {
		scores, ids := row[:len(row)/2], row[len(row)/2:]
		words := make([]Label, len(ids))
		for i, id := range ids {
			words[i] = Label{strings.TrimSpace(f.tokenizer.Decode([]int64{int64(id)})), float64(scores[i])}
		}
		return words
	}), nil
}

// guess gives each text a row of the best scores and then their ids, which float32 holds exactly.
func (f *Filler) guess(ids, mask, types *tensor.Tensor) *tensor.Tensor {
	masked := ids.EqScalar(float64(f.maskID)).Reshape(-1).Nonzero().Squeeze(1)
	states := f.model.Body.Forward(ids, mask, types).Flatten(0, 1).IndexSelect(0, masked)
	all := f.model.Head.Forward(states).To(tensor.Float32).Softmax(1)
	scores, words := all.TopK(1, min(f.Guesses, all.Size(1)))
	return tensor.Cat(1, scores, words.To(tensor.Float32))
}

func (f *Filler) encodeMasked(text string) (tokenizer.Encoding, error) {
	mask := f.Mask()
	if n := strings.Count(text, mask); n != 1 {
		return tokenizer.Encoding{}, fmt.Errorf("the text needs one %s, and has %d", mask, n)
	}
	before, after, _ := strings.Cut(text, mask)
	// A mask may take in the spaces around it.
	e, err := f.encodeTrusting(text, []tokenizer.Span{
		{End: len(strings.TrimRightFunc(before, unicode.IsSpace))},
		{Start: len(text) - len(strings.TrimLeftFunc(after, unicode.IsSpace)), End: len(text)},
	})
	if err != nil {
		return e, err
	}
	if at := slices.Index(e.IDs, f.maskID); at < 0 || slices.Contains(e.IDs[at+1:], f.maskID) {
		return e, fmt.Errorf("the %d tokens that the model reads need one %s", len(e.IDs), mask)
	}
	return e, nil
}
