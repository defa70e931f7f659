package seq2seq

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/tensor"
)

// defaultMaxNew ends a text where neither the settings nor the model's context would.
const defaultMaxNew = 512

// Generate yields the tokens that the model writes for each source, an end token included. The
// sources may differ in length. The model runs as in eval mode. A wrong argument gives an error
// before any token.
func Generate(
	ctx context.Context, m TextModel, sources [][]int64, s generation.Settings,
) iter.Seq2[generation.Token, error] {
	return func(yield func(generation.Token, error) bool) {
		if len(sources) == 0 {
			return
		}
		start, padding := m.Special()
		ids, mask, err := pad(sources, padding, m.MaxLength())
		var memory *Memory
		if err == nil {
			memory, err = Read(ctx, m, ids, mask)
		}
		if err != nil {
			yield(generation.Token{}, err)
			return
		}
		prompt := []int64{*cmp.Or(s.Start, &start)}
		Continue(ctx, m, memory, slices.Repeat([][]int64{prompt}, len(sources)), s)(yield)
	}
}

// pad gives no mask if the sources have one length.
func pad(sources [][]int64, padding int64, limit int) (ids, mask *tensor.Tensor, err error) {
	longest := 0
	for row, source := range sources {
		if len(source) == 0 {
			return nil, nil, fmt.Errorf("source %d has no tokens", row)
		} else if limit > 0 && len(source) > limit {
			return nil, nil, fmt.Errorf("source %d has %d tokens, and the model reads at most %d; "+
				"shorten or split it", row, len(source), limit)
		}
		longest = max(longest, len(source))
	}
	all := slices.Repeat([]int64{padding}, len(sources)*longest)
	isToken := make([]bool, len(all))
	for row, source := range sources {
		for i, id := range source {
			all[row*longest+i], isToken[row*longest+i] = id, true
		}
	}
	if slices.Contains(isToken, false) {
		mask = tensor.FromSlice(isToken, len(sources), longest)
	}
	return tensor.FromSlice(all, len(sources), longest), mask, nil
}

// Read is Encode for generation: it moves its arguments to the model's device, records no gradient,
// and returns errors.
func Read(ctx context.Context, m Model, source, mask *tensor.Tensor) (memory *Memory, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	err = tensor.Try(func() {
		device := generation.DeviceOf(m)
		if mask != nil {
			mask = mask.ToDevice(device)
		}
		kept := grad.InferAll(func(in ...*tensor.Tensor) []*tensor.Tensor {
			memory = m.Encode(in[0], mask)
			return slices.Concat(memory.keys, memory.values)
		}, source.ToDevice(device))
		memory.keys, memory.values = kept[:len(kept)/2], kept[len(kept)/2:]
	})
	return memory, err
}

// Continue yields the tokens that follow prompts of one length, one for each source of a memory
// from [Read]. Each prompt begins with the decoder's start.
func Continue(
	ctx context.Context, m Model, memory *Memory, prompts [][]int64, s generation.Settings,
) iter.Seq2[generation.Token, error] {
	if s.MaxNew == 0 && s.MaxLength == 0 && m.Context() == 0 {
		s.MaxNew = defaultMaxNew
	}
	return func(yield func(generation.Token, error) bool) {
		r := &reader{model: m, memory: memory, cache: new(nnlayers.KVCache)}
		for row := range prompts {
			r.sourceOf = append(r.sourceOf, int64(row))
		}
		device := generation.DeviceOf(m)
		loop := generation.Loop{Reader: r, Settings: s, Device: device, Context: m.Context()}
		loop.Tokens(ctx, prompts)(yield)
	}
}

type reader struct {
	model    Model
	memory   *Memory
	cache    *nnlayers.KVCache
	sourceOf []int64 // each row's place in memory
}

func (r *reader) Read(ids *tensor.Tensor) *tensor.Tensor {
	return grad.Infer(func(ids *tensor.Tensor) *tensor.Tensor {
		return r.model.Decode(ids, r.memory, r.cache).Select(1, -1)
	}, ids)
}

// Select copies the memory only when a source is finished. Beams of one source share theirs.
func (r *reader) Select(rows *tensor.Tensor) {
	r.cache = r.cache.Select(rows)
	var wanted []int64
	for _, row := range tensor.ToSlice[int64](rows) {
		wanted = append(wanted, r.sourceOf[row])
	}
	sources := slices.Compact(slices.Clone(wanted))
	for i, source := range wanted {
		if len(wanted)%len(sources) != 0 || source != sources[i*len(sources)/len(wanted)] {
			sources = wanted // the runs are uneven, so each row gets a copy
			break
		}
	}
	memory := *r.memory
	if !slices.Equal(sources, slices.Compact(r.sourceOf)) {
		memory = *r.memory.pick(sources)
	}
	memory.shared, r.memory, r.sourceOf = true, &memory, nil
	for i := range wanted {
		r.sourceOf = append(r.sourceOf, int64(i*len(sources)/len(wanted)))
	}
}
