package lm

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/tensor"
)

// A Sampler picks the next token from a model's scores. The zero value is greedy.
type Sampler = generation.Sampler

// Generate yields the text of count tokens that continue prompt, a piece for each. It
// never picks the token that stands for unknown words.
func (r *Run) Generate(prompt string, count int, sampler Sampler) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		err := r.withBestWeights(func() error { return r.generate(prompt, count, sampler, yield) })
		if err != nil {
			yield("", err)
		}
	}
}

func (r *Run) generate(
	prompt string, count int, sampler Sampler, yield func(string, error) bool,
) error {
	ids, err := r.vocabulary.encode(prompt)
	if err != nil {
		return err
	}
	if count == 0 {
		return nil
	}
	loop := generation.Loop{
		Reader:     oneText(r.reader()),
		Settings:   generation.Settings{Sampler: sampler, MaxNew: count},
		Device:     r.device,
		ReadAtOnce: cmp.Or(r.readAtOnce, len(ids)),
	}
	if banned := slices.Index(r.vocabulary.Tokens, unknown); banned >= 0 {
		loop.Settings.Suppress = []int64{int64(banned)}
	}
	piece := prompt
	for token, err := range loop.Tokens(context.Background(), [][]int64{widened(ids)}) {
		if err != nil {
			return err
		}
		spaced := piece == "" || strings.HasSuffix(piece, "\n") || strings.HasSuffix(piece, " ")
		if piece = r.vocabulary.spell(int(token.ID), spaced); !yield(piece, nil) {
			break
		}
	}
	return nil
}

// oneText maps the next ids [length] of a single text to logits [vocab].
type oneText func(ids *tensor.Tensor) *tensor.Tensor

func (read oneText) Read(ids *tensor.Tensor) *tensor.Tensor {
	return grad.Infer(read, ids.Select(0, 0)).Unsqueeze(0)
}

// Select has no other row to choose.
func (oneText) Select(*tensor.Tensor) {}

func widened(ids []int32) []int64 {
	wide := make([]int64, len(ids))
	for i, id := range ids {
		wide[i] = int64(id)
	}
	return wide
}
