package generation

import (
	"context"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// A batch is rows that share a cache.
type batch struct {
	cache *nnlayers.KVCache
	ids   [][]int64 // what the cache holds, padding included
}

func newBatch(rows int) *batch { return &batch{new(nnlayers.KVCache), make([][]int64, rows)} }

func (b *batch) followedBy(ids *tensor.Tensor) [][]int64 {
	rows := slices.Collect(slices.Chunk(tensor.ToSlice[int64](ids), ids.Size(1)))
	for i := range rows {
		rows[i] = append(b.ids[i], rows[i]...)
	}
	return rows
}

func (b *batch) step(model Decoder, ids *tensor.Tensor) (logits *tensor.Tensor) {
	step := func(ids *tensor.Tensor) *tensor.Tensor { return model.Step(ids, b.cache) }
	if model.Training() { // a user's own Step may not turn dropout off
		logits = grad.Infer(step, ids)
	} else {
		logits = step(ids)
	}
	b.ids = b.followedBy(ids)
	return logits
}

// A decoderReader is a session during one call.
type decoderReader struct {
	*Session
	ctx  context.Context
	loop Loop
}

func (r *decoderReader) start(prompts [][]int64) (*tensor.Tensor, error) {
	together := 1
	equal := slices.Min(lengths(prompts)) == slices.Max(lengths(prompts))
	if r.use.Padding && (equal || r.use.SteadyLength == 0) {
		together = len(prompts)
	}
	kept := r.reusable(prompts)
	r.batches = nil
	var logits []*tensor.Tensor
	for rows := range slices.Chunk(prompts, together) {
		b := newBatch(len(rows))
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
	// Keys from one side of the steady length do not serve a text on the other.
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
	return r.loop.feed(r.ctx, unread, func(ids *tensor.Tensor) *tensor.Tensor {
		return b.step(r.model, ids)
	})
}

func (r *decoderReader) Read(ids *tensor.Tensor) *tensor.Tensor {
	var logits []*tensor.Tensor
	first := 0
	for _, b := range r.batches {
		logits = append(logits, r.next(b, ids.Narrow(0, first, len(b.ids))))
		first += len(b.ids)
	}
	if len(logits) == 1 {
		return logits[0]
	}
	return tensor.Cat(0, logits...)
}

// next reads one more token of each row, or the whole rows again if the model asks for that.
func (r *decoderReader) next(b *batch, ids *tensor.Tensor) *tensor.Tensor {
	if !r.use.Reread || len(b.ids[0]) != r.use.SteadyLength {
		return b.step(r.model, ids)
	}
	whole := b.followedBy(ids)
	*b = *newBatch(len(whole))
	logits, err := r.readPrompts(b, whole)
	if err != nil {
		panic(&tensor.Error{Op: "generation.Continue", Err: err})
	}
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
