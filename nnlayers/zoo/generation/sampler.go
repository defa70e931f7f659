package generation

import (
	"math"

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
