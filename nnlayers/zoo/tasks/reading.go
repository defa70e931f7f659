package tasks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/tensor"
)

// Reading says how a task reads its texts. Every task on texts embeds one.
type Reading struct {
	// MaxTokens is the most that the model reads at once, special ones included. Loading sets it.
	MaxTokens int
	// Truncate cuts a longer text, instead of refusing it. Of a pair, the longer text is cut first.
	Truncate bool
	// TrustSpecialTokens makes "[SEP]" and its like in a text the tokens that they spell. Without
	// it they are ordinary text, so that a stranger's input cannot forge them.
	TrustSpecialTokens bool
	// BatchTokens bounds the tokens in a batch, padding included. A longer text runs alone.
	BatchTokens int

	tokenizer *pretrained.Tokenizer
	device    tensor.Device
	cutSide   tokenizer.Side
}

const defaultBatchTokens = 4096

// A source is where a model's files are.
type source struct {
	name    string
	options []pretrained.Option
}

// load returns the task that build makes of the model, which must be an M.
func load[M module.Module, T any](
	ctx context.Context, s source, build func(context.Context, source, M) (*T, error),
) (*T, error) {
	model, err := pretrained.Load[M](ctx, s.name, s.options...)
	if err != nil {
		return nil, err
	}
	return build(ctx, s, model)
}

// reading loads the tokenizer for a model with so many positions. It may state a lower limit.
func (s source) reading(ctx context.Context, model module.Module, positions int) (Reading, error) {
	t, err := pretrained.LoadTokenizer(ctx, s.name, s.options...)
	if err != nil {
		return Reading{}, err
	}
	if t.MaxLength() > 0 {
		positions = min(positions, t.MaxLength())
	}
	return Reading{
		MaxTokens: positions, BatchTokens: defaultBatchTokens,
		tokenizer: t, device: generation.DeviceOf(model),
	}, nil
}

func checkUTF8(texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return ErrNotUTF8
		}
	}
	return nil
}

func (r *Reading) encode(text string) (tokenizer.Encoding, error) {
	if err := checkUTF8(text); err != nil {
		return tokenizer.Encoding{}, err
	}
	return r.fit(tokenizer.Text(text), tokenizer.LongestFirst)
}

func (r *Reading) encodePair(p Pair, cut tokenizer.Truncation) (tokenizer.Encoding, error) {
	if err := checkUTF8(p.First, p.Second); err != nil {
		return tokenizer.Encoding{}, err
	}
	return r.fit(tokenizer.Pair(p.First, p.Second), cut)
}

func (r *Reading) fit(in tokenizer.Input, cut tokenizer.Truncation) (tokenizer.Encoding, error) {
	e, err := r.tokenizer.Tokenize(in, tokenizer.Options{
		Untrusted: !r.TrustSpecialTokens, Limit: r.MaxTokens, Truncation: cut, Side: r.cutSide,
	})
	if err == nil && e.Truncated() && !r.Truncate {
		err = &LengthError{len(e.IDs) + e.Cut[0] + e.Cut[1], r.MaxTokens}
	}
	return e, err
}

// encodeTrusting is encode for a text of which only some spans are untrusted. It gives only IDs.
func (r *Reading) encodeTrusting(
	text string, untrusted []tokenizer.Span,
) (tokenizer.Encoding, error) {
	if r.TrustSpecialTokens {
		return r.encode(text)
	}
	framed, err := r.tokenizer.Tokenize(tokenizer.Text("a"), tokenizer.Options{})
	if err := errors.Join(err, checkUTF8(text)); err != nil {
		return tokenizer.Encoding{}, err
	}
	front := max(slices.Index(framed.Special, false), 0)
	back := front
	for back < len(framed.IDs) && !framed.Special[back] {
		back++
	}
	ids, frame := r.tokenizer.EncodeChat(text, untrusted), len(framed.IDs)-(back-front)
	switch {
	case r.MaxTokens == 0 || len(ids)+frame <= r.MaxTokens:
	case r.MaxTokens <= frame:
		return tokenizer.Encoding{}, fmt.Errorf("a MaxTokens of %d leaves no room", r.MaxTokens)
	case r.Truncate:
		ids = ids[:r.MaxTokens-frame]
	default:
		return tokenizer.Encoding{}, &LengthError{len(ids) + frame, r.MaxTokens}
	}
	return tokenizer.Encoding{IDs: slices.Concat(framed.IDs[:front], ids, framed.IDs[back:])}, nil
}
