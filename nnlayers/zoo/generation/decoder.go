package generation

import (
	"context"
	"errors"
	"iter"
	"slices"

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
// which must be in eval mode. A wrong argument gives an error before any token.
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

// A batch is rows that share a cache.
type batch struct {
	cache *nnlayers.KVCache
	ids   [][]int64 // what the cache holds, padding included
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

// A decoderReader is a session during one call.
type decoderReader struct {
	*Session
	ctx  context.Context
	loop Loop
}

func (r *decoderReader) start(prompts [][]int64) (*tensor.Tensor, error) {
	if r.model.Training() {
		return nil, errors.New("the model is in training mode, in which dropout spoils the text; " +
			"call module.Eval")
	}
	together := 1
	equal := slices.Min(lengths(prompts)) == slices.Max(lengths(prompts))
	if r.use.Padding && (equal || r.use.SteadyLength == 0) {
		together = len(prompts)
	}
	kept := r.reusable(prompts)
	r.batches = nil
	var logits []*tensor.Tensor
	for rows := range slices.Chunk(prompts, together) {
		b := &batch{new(nnlayers.KVCache), make([][]int64, len(rows))}
		if kept != nil {
			b = kept
		}
		r.batches = append(r.batches, b)
		last, err := r.readPrompts(b, rows)
		if err != nil {
			return nil, err
		}
		logits = append(logits, last)
	}
	return tensor.Cat(0, logits...), nil
}

// reusable returns the last call's batch, cut to what it shares with the only prompt, or nil.
func (r *decoderReader) reusable(prompts [][]int64) *batch {
	if len(r.batches) == 0 {
		return nil
	}
	b, prompt := r.batches[0], prompts[0]
	held := b.ids[0]
	unsteady := r.use.SteadyLength > 0 &&
		max(len(held), b.cache.Expected(), len(prompt)) > r.use.SteadyLength
	stillLong := r.use.Reread && min(len(held), len(prompt)) > r.use.SteadyLength
	if b.cache.Len() != len(held) || unsteady && !stillLong {
		return nil
	}
	shared := 0 // the last token is always read, for its logits
	for shared < min(len(held), len(prompt)-1) && held[shared] == prompt[shared] {
		shared++
	}
	if len(b.ids) > 1 {
		b.cache = b.cache.Select(tensor.FromSlice([]int64{0}).ToDevice(r.loop.Device))
	}
	b.cache.Truncate(shared)
	return &batch{b.cache, [][]int64{held[:shared]}}
}

// readPrompts pads the prompts on the left, and reads what b does not hold of them.
func (r *decoderReader) readPrompts(b *batch, prompts [][]int64) (*tensor.Tensor, error) {
	b.cache.Expect(lengths(prompts)...)
	unread := make([][]int64, len(prompts))
	for i, prompt := range prompts {
		padding := slices.Repeat(prompt[:1], b.cache.Expected()-len(prompt))
		unread[i] = append(padding, prompt...)[len(b.ids[i]):]
	}
	loop := r.loop
	loop.Reader = &decoderReader{Session: &Session{model: r.model, batches: []*batch{b}}}
	return loop.read(r.ctx, unread)
}

func (r *decoderReader) Read(ids *tensor.Tensor) *tensor.Tensor {
	var logits []*tensor.Tensor
	first := 0
	for _, b := range r.batches {
		logits = append(logits, r.step(b, ids.Narrow(0, first, len(b.ids))))
		first += len(b.ids)
	}
	if len(logits) == 1 {
		return logits[0]
	}
	return tensor.Cat(0, logits...)
}

func (r *decoderReader) step(b *batch, ids *tensor.Tensor) *tensor.Tensor {
	all := slices.Collect(slices.Chunk(tensor.ToSlice[int64](ids), ids.Size(1)))
	for i := range all {
		all[i] = append(b.ids[i], all[i]...)
	}
	if r.use.Reread && len(b.ids[0]) == r.use.SteadyLength {
		*b = batch{new(nnlayers.KVCache), make([][]int64, len(all))}
		logits, err := r.readPrompts(b, all)
		if err != nil {
			panic(&tensor.Error{Op: "generation.Continue", Err: err})
		}
		return logits
	}
	logits := r.model.Step(ids, b.cache)
	b.ids = all
	return logits
}

// Select relies on the loop keeping the rows of each prompt together, and the prompts in order.
func (r *decoderReader) Select(rows *tensor.Tensor) {
	var kept []*batch
	wanted, first := tensor.ToSlice[int64](rows), int64(0)
	for _, b := range r.batches {
		var own []int64
		var ids [][]int64
		for _, row := range wanted {
			if row -= first; 0 <= row && row < int64(len(b.ids)) {
				own, ids = append(own, row), append(ids, slices.Clip(b.ids[row]))
			}
		}
		first += int64(len(b.ids))
		switch {
		case len(own) == 1 && len(b.ids) == 1:
			kept = append(kept, b)
		case len(own) > 0:
			kept = append(kept, &batch{b.cache.Select(tensor.FromSlice(own).ToDevice(rows.Device())), ids})
		}
	}
	r.batches = kept
}
