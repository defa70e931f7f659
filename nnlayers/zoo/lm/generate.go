package lm

import (
	"iter"
	"math"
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
	read := r.reader()
	loop := generation.Loop{
		Read:       func(ids *tensor.Tensor) *tensor.Tensor { return grad.Infer(read, ids) },
		Sampler:    sampler,
		Device:     r.device,
		ReadAtOnce: r.readAtOnce,
	}
	if banned := slices.Index(r.vocabulary.Tokens, unknown); banned >= 0 {
		loop.Filter = func(logits *tensor.Tensor) *tensor.Tensor {
			logits.At(banned).Fill(math.Inf(-1))
			return logits
		}
	}
	piece := prompt
	for id, err := range loop.Tokens(widened(ids), count) {
		if err != nil {
			return err
		}
		spaced := piece == "" || strings.HasSuffix(piece, "\n") || strings.HasSuffix(piece, " ")
		if piece = r.vocabulary.spell(int(id), spaced); !yield(piece, nil) {
			break
		}
	}
	return nil
}

func widened(ids []int32) []int64 {
	wide := make([]int64, len(ids))
	for i, id := range ids {
		wide[i] = int64(id)
	}
	return wide
}
