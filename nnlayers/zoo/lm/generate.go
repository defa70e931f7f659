package lm

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// A Sampler picks the next token from a model's scores. The zero value is greedy.
type Sampler struct {
	// Temperature divides the scores. At 0 the best token always wins.
	Temperature float64
	// TopK, unless 0, leaves only that many of the best tokens to choose from.
	TopK int
	// Stream is the source of chance, or nil for the default generator.
	Stream *tensor.Generator
}

// Pick returns a token for the vector logits.
func (s Sampler) Pick(logits *tensor.Tensor) int {
	if s.Temperature == 0 {
		return int(logits.ArgMax(0).Item())
	}
	logits = logits.Detach().To(tensor.Float64)
	if s.TopK > 0 && s.TopK < logits.Size(0) {
		best, _ := logits.TopK(0, s.TopK)
		logits = logits.MaskedFill(logits.Lt(best.At(-1)), math.Inf(-1))
	}
	return int(logits.Sub(logits.Amax()).DivScalar(s.Temperature).Exp().Multinomial(1, s.Stream).Item())
}

// Generate yields the text of count tokens that continue prompt, a piece for each. It
// never picks the token that stands for unknown words.
func (r *Run) Generate(prompt string, count int, sampler Sampler) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if err := r.withBestWeights(func() error { return r.generate(prompt, count, sampler, yield) }); err != nil {
			yield("", err)
		}
	}
}

func (r *Run) generate(prompt string, count int, sampler Sampler, yield func(string, error) bool) error {
	if !(sampler.Temperature >= 0) || sampler.TopK < 0 {
		return fmt.Errorf("the temperature %v and top-k %d cannot be negative", sampler.Temperature, sampler.TopK)
	}
	ids, err := r.vocabulary.encode(prompt)
	if err != nil {
		return err
	}
	read, banned, piece := r.reader(), slices.Index(r.vocabulary.Tokens, unknown), prompt
	for range count {
		var id int
		if err := tensor.Try(func() {
			var logits *tensor.Tensor
			for part := range slices.Chunk(ids, cmp.Or(r.readAtOnce, len(ids))) {
				logits = grad.Infer(read, tensor.FromSlice(part).ToDevice(r.device))
			}
			if banned >= 0 {
				logits.At(banned).Fill(math.Inf(-1))
			}
			id = sampler.Pick(logits)
		}); err != nil {
			return err
		}
		ids, piece = []int32{int32(id)}, r.vocabulary.spell(id, piece == "" || strings.HasSuffix(piece, "\n") || strings.HasSuffix(piece, " "))
		if !yield(piece, nil) {
			break
		}
	}
	return nil
}
