package blocks

import (
	"math"

	"github.com/strut/strut/nnlayers"
)

// Rotary returns a rotary embedding that rounds to float32 wherever transformers does. Exact angles
// would move ModernBERT's states by 2e-3 within 400 tokens.
func Rotary(width int, base float64) *nnlayers.RotaryEmbedding {
	r := nnlayers.NewRotaryEmbedding(width, base)
	r.RoundAngles = true
	for pair := range r.Frequencies {
		exponent := float32(2*pair) / float32(width)
		r.Frequencies[pair] = float64(1 / float32(math.Pow(base, float64(exponent))))
	}
	return r
}
