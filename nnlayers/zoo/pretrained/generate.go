package pretrained

import (
	"cmp"
	"context"
	"iter"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/tokenizer"
	"github.com/strut/strut/tensor"
)

// A LanguageModel predicts the next token. *gpt2.Model and *llama.Model are two.
type LanguageModel interface {
	module.Module
	// Training comes with module.Base.
	Training() bool
	// Forward maps ids [batch, length] to the logits of each next token, [batch, length, vocab].
	Forward(ids *tensor.Tensor) *tensor.Tensor
	// Step feeds ids [batch, length] after those that cache has seen, and returns logits
	// [batch, vocab].
	Step(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor
	// Context returns the length of the longest sequence.
	Context() int
}

// A TrainableLanguageModel also takes padded batches. *gpt2.Model and *llama.Model are two.
type TrainableLanguageModel interface {
	LanguageModel
	// ForwardPadded is Forward for rows that have padding anywhere, at which mask is false.
	ForwardPadded(ids, mask *tensor.Tensor) *tensor.Tensor
	// ForwardAt returns only the logits [count, vocab] of the positions at which chosen is true.
	// The mask may be nil.
	ForwardAt(ids, mask, chosen *tensor.Tensor) *tensor.Tensor
}

// Complete yields the text that continues each prompt, in whole characters, as the model writes it.
// It leaves out end tokens and stop strings. An empty prompt starts a new text. Otherwise it is
// [generation.Continue].
func Complete(
	ctx context.Context, model LanguageModel, t *Tokenizer, prompts []string, s generation.Settings,
) iter.Seq2[generation.Piece, error] {
	ids := make([][]int64, len(prompts))
	for row, prompt := range prompts {
		ids[row] = t.Encode(prompt)
		if start := cmp.Or(s.Start, t.special.Start); len(ids[row]) == 0 && start != nil {
			ids[row] = []int64{*start}
		}
	}
	speller := func(row int) generation.Speller {
		return t.NewStream(tokenizer.StreamOptions{After: ids[row]})
	}
	return generation.Text(s, speller, func(s generation.Settings) iter.Seq2[generation.Token, error] {
		return generation.Continue(ctx, model, ids, s)
	})
}

// Generate yields the text that continues prompt, in whole characters, as the model writes it.
// It stops after count tokens or at the model's end-of-text token, which it leaves out. An empty
// prompt starts a new text. Otherwise it is [GenerateIDs].
func Generate(
	model LanguageModel, t *Tokenizer, prompt string, count int, sampler generation.Sampler,
) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if count == 0 {
			return
		}
		settings := generation.Settings{Sampler: sampler, MaxNew: count, Ends: t.special.Ends}
		pieces := Complete(context.Background(), model, t, []string{prompt}, settings)
		pieces(func(piece generation.Piece, err error) bool { return yield(piece.Text, err) })
	}
}

// GenerateIDs yields count tokens that continue prompt, each computed from a key-value cache of its
// own, so several goroutines may share the model. The model runs as in eval mode, and its context
// must hold the prompt and the new tokens; if not, the error comes before any token.
func GenerateIDs(
	model LanguageModel, prompt []int64, count int, sampler generation.Sampler,
) iter.Seq2[int64, error] {
	return func(yield func(int64, error) bool) {
		if count == 0 {
			return
		}
		settings := generation.Settings{Sampler: sampler, MaxNew: count}
		tokens := generation.Continue(context.Background(), model, [][]int64{prompt}, settings)
		tokens(func(token generation.Token, err error) bool { return yield(token.ID, err) })
	}
}
