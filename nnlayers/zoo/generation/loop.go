package generation

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/strut/strut/tensor"
)

// A Reader is a model at work on a batch of texts. It holds their key-value cache and, for an
// encoder-decoder, the encoder's output. Its methods may panic with a *tensor.Error.
type Reader interface {
	// Read takes the next ids [rows, length], and returns the logits [rows, vocab] of the token that
	// follows each row.
	Read(ids *tensor.Tensor) *tensor.Tensor
	// Select keeps the rows that the integer vector names, in that order. They may repeat.
	Select(rows *tensor.Tensor)
}

// A Loop feeds a model the tokens that it picks. It serves one call, as its Reader does.
type Loop struct {
	Reader   Reader
	Settings Settings
	// Device is where the Reader wants its tensors.
	Device tensor.Device
	// Context, unless 0, is the length of the longest text that the Reader takes.
	Context int
	// ReadAtOnce is the most tokens of a prompt in one call of Read. It bounds the memory for
	// activations, and the time that cancelling takes. Zero stands for 256.
	ReadAtOnce int
}

// A Token is the next one of the text that continues prompt number Row.
type Token struct {
	Row int
	ID  int64
}

// Collect returns the new tokens of each text. With an error, it returns those that came before.
func Collect(tokens iter.Seq2[Token, error]) ([][]int64, error) {
	var texts [][]int64
	for token, err := range tokens {
		if err != nil {
			return texts, err
		}
		for len(texts) <= token.Row {
			texts = append(texts, nil)
		}
		texts[token.Row] = append(texts[token.Row], token.ID)
	}
	return texts, nil
}

// Tokens yields the tokens that continue prompts of one length, an end token included. For an
// encoder-decoder, each prompt is the decoder's start. A beam search yields a text when it has
// settled on it. A wrong argument gives an error before any token.
func (l Loop) Tokens(ctx context.Context, prompts [][]int64) iter.Seq2[Token, error] {
	return l.run(ctx, prompts, func() (*tensor.Tensor, error) {
		if slices.Min(lengths(prompts)) != slices.Max(lengths(prompts)) {
			return nil, fmt.Errorf("a Loop needs prompts of one length, not %v; Continue takes any",
				lengths(prompts))
		}
		return l.feed(ctx, prompts, l.Reader.Read)
	})
}

// run is Tokens, where start reads the prompts.
func (l Loop) run(
	ctx context.Context, prompts [][]int64, start func() (*tensor.Tensor, error),
) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		texts, err := l.begin(prompts)
		advance := l.Settings.pickEach
		if l.Settings.Beams > 1 {
			advance = newSearch(&l.Settings, len(prompts)).advance
		}
		for read := start; err == nil && len(texts) > 0; {
			var scores [][]float32
			if scores, err = logitRows(read, len(texts)); err != nil {
				break
			}
			var s step
			if s, err = advance(texts, scores, yield); s.abandoned {
				return
			}
			texts = s.texts
			read = func() (*tensor.Tensor, error) { return l.follow(ctx, s, len(scores)) }
		}
		if err != nil {
			yield(Token{}, err)
		}
	}
}

// A step holds the texts that go on, each a token longer, and the rows that they came from.
type step struct {
	texts     []text
	from      []int64
	abandoned bool // by the caller
}

func (s *step) add(t text, from int) {
	s.texts, s.from = append(s.texts, t), append(s.from, int64(from))
}

func (l Loop) begin(prompts [][]int64) ([]text, error) {
	if l.ReadAtOnce < 0 {
		return nil, fmt.Errorf("ReadAtOnce is %d, and cannot be negative", l.ReadAtOnce)
	}
	var texts []text
	for row, prompt := range prompts {
		longest, err := l.Settings.longest(len(prompt), l.Context)
		if err != nil && len(prompts) > 1 {
			err = fmt.Errorf("row %d: %w", row, err)
		}
		if err != nil {
			return nil, cmp.Or(l.Settings.check(), err)
		}
		ids := slices.Clone(prompt)
		texts = append(texts, text{ids: ids, row: row, prompt: len(ids), longest: longest})
	}
	return texts, l.Settings.check()
}

// logitRows returns the rows of the logits that read gives, and its panic as an error.
func logitRows(read func() (*tensor.Tensor, error), rows int) (scores [][]float32, err error) {
	failure := tensor.Try(func() {
		var logits *tensor.Tensor
		switch logits, err = read(); {
		case err != nil:
		case logits.Rank() != 2 || logits.Size(0) != rows || logits.Size(1) == 0:
			err = fmt.Errorf("the model gave logits %v, not [%d, vocab]", logits.Shape(), rows)
		default:
			scores = slices.Collect(slices.Chunk(floats(logits), logits.Size(1)))
		}
	})
	return scores, cmp.Or(failure, err)
}

// feed gives read rows of one length, a piece at a time, and returns its last result.
func (l Loop) feed(
	ctx context.Context, rows [][]int64, read func(ids *tensor.Tensor) *tensor.Tensor,
) (logits *tensor.Tensor, err error) {
	ids := tensor.FromSlice(slices.Concat(rows...), len(rows), len(rows[0])).ToDevice(l.Device)
	piece := cmp.Or(l.ReadAtOnce, 256)
	for start := 0; start < ids.Size(1); start += piece {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		logits = read(ids.Narrow(1, start, min(piece, ids.Size(1)-start)))
	}
	return logits, nil
}

// follow feeds the step's new tokens to a Reader that had so many rows.
func (l Loop) follow(ctx context.Context, s step, rows int) (*tensor.Tensor, error) {
	last, moved := make([][]int64, len(s.texts)), len(s.texts) != rows
	for i, t := range s.texts {
		last[i], moved = t.ids[len(t.ids)-1:], moved || s.from[i] != int64(i)
	}
	if moved {
		l.Reader.Select(tensor.FromSlice(s.from).ToDevice(l.Device))
	}
	return l.feed(ctx, last, l.Reader.Read)
}

// pickEach gives each text the token that the Sampler picks.
func (s *Settings) pickEach(
	texts []text, scores [][]float32, yield func(Token, error) bool,
) (next step, err error) {
	for i, t := range texts {
		if err := s.adjust(t, scores[i]); err != nil {
			return step{}, err
		}
		id, err := s.pick(scores[i])
		if err != nil {
			return step{}, err
		}
		if !yield(Token{t.row, int64(id)}, nil) {
			return step{abandoned: true}, nil
		}
		if t.ids = append(t.ids, int64(id)); !s.ended(t) {
			next.add(t, i)
		}
	}
	return next, nil
}

func lengths(rows [][]int64) []int {
	all := make([]int, len(rows))
	for i, row := range rows {
		all[i] = len(row)
	}
	return all
}
