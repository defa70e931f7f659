package generation

import (
	"context"
	"iter"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// A Decoder predicts the next token of a text. Every pretrained.LanguageModel is one.
type Decoder interface {
	module.Module
	// Training comes with module.Base.
	Training() bool
	// Step feeds ids [batch, length] after those that cache has seen, and returns logits
	// [batch, vocab].
	Step(ids *tensor.Tensor, cache *nnlayers.KVCache) *tensor.Tensor
	// Context returns the length of the longest sequence.
	Context() int
}

// CacheUse is what a Decoder may tell of its Step, with a method CacheUse() CacheUse. Without that
// method, each prompt of a batch gets its own calls of Step.
type CacheUse struct {
	// Padding says that Step follows [nnlayers.KVCache.Padding].
	Padding bool
	// SteadyLength, unless 0, is the length past which keys depend on how long the text is.
	SteadyLength int
	// Reread asks that a text be read again when it grows past SteadyLength.
	Reread bool
}

// Continue yields the tokens that continue the prompts, an end token included. The prompts may
// differ in length, and each gets the scores that it gets alone. Goroutines may share the model,
// which runs as in eval mode. A wrong argument gives an error before any token.
func Continue(
	ctx context.Context, model Decoder, prompts [][]int64, s Settings,
) iter.Seq2[Token, error] {
	return func(yield func(Token, error) bool) {
		NewSession(model).continueAll(ctx, prompts, s)(yield)
	}
}

// A Session keeps a decoder's cache from one call to the next, as a chat needs. It is not safe for
// concurrent use, and the model's weights must not change while it is in use.
type Session struct {
	model Decoder
	use   CacheUse
	// batches hold the rows in order. A new call's prompts share one if the model can take that.
	batches []*batch
}

// NewSession returns a session with an empty cache.
func NewSession(model Decoder) *Session {
	s := &Session{model: model}
	if teller, ok := model.(interface{ CacheUse() CacheUse }); ok {
		s.use = teller.CacheUse()
	}
	return s
}

// Continue is the function [Continue] for one prompt, which is the whole text so far. Of that, it
// reads only what follows the part that the cache already holds.
func (s *Session) Continue(
	ctx context.Context, prompt []int64, settings Settings,
) iter.Seq2[Token, error] {
	return s.continueAll(ctx, [][]int64{prompt}, settings)
}

func (s *Session) continueAll(
	ctx context.Context, prompts [][]int64, settings Settings,
) iter.Seq2[Token, error] {
	loop := Loop{Settings: settings, Context: s.model.Context(), Device: DeviceOf(s.model)}
	reader := &decoderReader{s, ctx, loop}
	loop.Reader = reader
	return loop.run(ctx, prompts, func() (*tensor.Tensor, error) { return reader.start(prompts) })
}

// DeviceOf returns the device of a model's first parameter.
func DeviceOf(model module.Module) tensor.Device {
	for _, p := range module.Parameters(model) {
		return p.Stored().Device()
	}
	return tensor.CPU
}
