package tasks

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
)

// Written is a text that a model wrote.
type Written struct {
	Text string `json:"text"`
	// Unfinished says that the limit on new tokens ended the text, or a part of a transcript.
	Unfinished bool `json:"-"`
}

// A Generator continues texts with a decoder, or answers them with an encoder-decoder.
type Generator struct {
	Reading
	// Settings are the model's own, without sampling. If they set no length, or a decoder's set no
	// MaxNew, that is 256. A text also ends where the model's context does.
	Settings generation.Settings

	decoder pretrained.LanguageModel // nil for an encoder-decoder
	seq2seq seq2seq.TextModel
}

const (
	defaultMaxNew = 256
	// longestSource is for T5, which has no limit of its own, and whose memory grows with the
	// square of the length.
	longestSource = 2048
)

// LoadGenerator loads a decoder, such as GPT-2, or an encoder-decoder, such as T5.
func LoadGenerator(
	ctx context.Context, name string, options ...pretrained.Option,
) (*Generator, error) {
	return load(ctx, source{name, options}, newGenerator)
}

func newGenerator(ctx context.Context, s source, model module.Module) (*Generator, error) {
	var g Generator
	var limit int
	switch m := model.(type) {
	case pretrained.LanguageModel:
		g.decoder, limit = m, m.Context()-1 // room for one new token
	case seq2seq.TextModel:
		g.seq2seq, limit = m, cmp.Or(m.MaxLength(), longestSource)
	default:
		return nil, fmt.Errorf("%q is a %T, which does not write texts", s.name, model)
	}
	var err error
	if g.Settings, err = generation.SettingsOf(model); err != nil {
		return nil, fmt.Errorf("cannot load %q: %w", s.name, err)
	}
	if g.Reading, err = s.reading(ctx, model, limit); err != nil {
		return nil, err
	}
	g.MaxTokens, g.Settings.Sampler = limit, generation.Sampler{}
	if g.decoder != nil {
		g.cutSide = tokenizer.Left // the end is what it continues
	}
	if g.Settings.MaxNew == 0 && (g.decoder != nil || g.Settings.MaxLength == 0) {
		g.Settings.MaxNew = defaultMaxNew
	}
	return &g, nil
}

// Generate returns what the model writes for each text, without the text itself.
func (g *Generator) Generate(ctx context.Context, texts []string) ([]Written, error) {
	prompts, err := eachInput(ctx, texts, g.prompt)
	if err != nil {
		return nil, err
	}
	// The prompts of a batch must have room for the same number of new tokens.
	byRoom := map[int][]int{}
	for i, prompt := range prompts {
		if len(prompt) > 0 {
			byRoom[g.room(prompt)] = append(byRoom[g.room(prompt)], i)
		}
	}
	written := make([]Written, len(texts))
	for _, room := range slices.Sorted(maps.Keys(byRoom)) {
		group := byRoom[room]
		beams := max(g.Settings.Beams, 1)
		lengths := convert(group, func(i int) int { return (len(prompts[i]) + room) * beams })
		for _, batch := range batches(lengths, g.BatchTokens) {
			if err := g.write(ctx, prompts, pick(group, batch), room, written); err != nil {
				return nil, err
			}
		}
	}
	return written, nil
}

// prompt gives no ids for an empty text if the model has no token to start from.
func (g *Generator) prompt(text string) ([]int64, error) {
	e, err := g.encode(text)
	if len(e.IDs) == 0 && g.decoder != nil && g.Settings.Start != nil {
		return []int64{*g.Settings.Start}, err
	}
	return e.IDs, err
}

// room returns the most tokens that may follow a prompt, or 0 to leave that to the settings.
func (g *Generator) room(prompt []int64) int {
	var context, taken int
	if g.decoder != nil {
		context, taken = g.decoder.Context(), len(prompt)
	} else {
		context, taken = g.seq2seq.Context(), 1
	}
	room := cmp.Or(g.Settings.MaxNew, max(cmp.Or(g.Settings.MaxLength, context)-taken, 0))
	if context > 0 {
		room = min(room, max(context-taken, 0))
	}
	return room
}

// write fills in written for the prompts with these indexes.
func (g *Generator) write(
	ctx context.Context, all [][]int64, indexes []int, room int, written []Written,
) error {
	s, prompts := forBatch(g.Settings, indexes), pick(all, indexes)
	s.MaxNew = room
	speller := func(row int) generation.Speller {
		if g.decoder == nil {
			return g.tokenizer.NewStream(tokenizer.StreamOptions{SkipSpecial: true})
		}
		return g.tokenizer.NewStream(tokenizer.StreamOptions{After: prompts[row], SkipSpecial: true})
	}
	counts := make([]int, len(prompts))
	tokens := func(s generation.Settings) iter.Seq2[generation.Token, error] {
		return func(yield func(generation.Token, error) bool) {
			for token, err := range g.tokens(ctx, prompts, s) {
				if counts[token.Row]++; counts[token.Row] == room {
					chosenEnd := slices.Contains(s.Ends, token.ID) && len(s.ForceLast) == 0
					written[indexes[token.Row]].Unfinished = !chosenEnd
				}
				if !yield(token, err) {
					return
				}
			}
		}
	}
	for piece, err := range generation.Text(s, speller, tokens) {
		if err != nil {
			return err
		}
		written[indexes[piece.Row]].Text += piece.Text
	}
	return nil
}

func (g *Generator) tokens(
	ctx context.Context, prompts [][]int64, s generation.Settings,
) iter.Seq2[generation.Token, error] {
	if g.decoder != nil {
		return generation.Continue(ctx, g.decoder, prompts, s)
	}
	return seq2seq.Generate(ctx, g.seq2seq, prompts, s)
}

// forBatch tells the user's functions each input's index, in place of its row in the batch.
func forBatch(s generation.Settings, indexes []int) generation.Settings {
	if filter := s.Filter; filter != nil {
		s.Filter = func(row int, ids []int64, scores []float32) { filter(indexes[row], ids, scores) }
	}
	if stop := s.StopWhen; stop != nil {
		s.StopWhen = func(row int, written []int64) bool { return stop(indexes[row], written) }
	}
	return s
}
