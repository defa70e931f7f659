package pretrained

import (
	"context"
	"iter"
	"slices"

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

// Generate yields the text that continues prompt, in whole characters, as the model writes it.
// It stops after count tokens or at the model's end-of-text token, which it leaves out. An empty
// prompt starts a new text. Otherwise it is [GenerateIDs].
func Generate(
	model LanguageModel, t *Tokenizer, prompt string, count int, sampler generation.Sampler,
) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		ids := t.Encode(prompt)
		if len(ids) == 0 && t.special.Start != nil {
			ids = []int64{*t.special.Start}
		}
		stream := t.NewStream(tokenizer.StreamOptions{After: ids})
		for id, err := range GenerateIDs(model, ids, count, sampler) {
			if err != nil {
				yield("", err)
				return
			}
			if slices.Contains(t.special.Ends, id) {
				break
			}
			if piece := stream.Next(id); piece != "" && !yield(piece, nil) {
				return
			}
		}
		if rest := stream.Flush(); rest != "" {
			yield(rest, nil)
		}
	}
}

// GenerateIDs yields count tokens that continue prompt, each computed from a key-value cache of its
// own, so several goroutines may share the model. The model must be in eval mode, and its context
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
