package llama

import (
	"cmp"
	"math"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
)

const defaultBase = 10000

// Rope describes the rotary position embedding. The zero value is Llama 2's.
type Rope struct {
	// Base is that of the frequencies. Zero stands for 10000.
	Base float64 `json:"rope_theta,omitempty"`
	// Scaling stretches the context. "" and "default" do not; "linear" slows every frequency by
	// Factor; "llama3" slows only the low ones.
	Scaling string  `json:"rope_type,omitempty"`
	Factor  float64 `json:"factor,omitempty"`
	// With "llama3", a frequency is slowed in full if it makes fewer than LowTurns turns in
	// OriginalContext positions, and not at all if it makes more than HighTurns.
	LowTurns        float64 `json:"low_freq_factor,omitempty"`
	HighTurns       float64 `json:"high_freq_factor,omitempty"`
	OriginalContext int     `json:"original_max_position_embeddings,omitempty"`
}

func (r Rope) embedding(width int) *nnlayers.RotaryEmbedding {
	rotary := nnlayers.NewRotaryEmbedding(width, cmp.Or(r.Base, defaultBase))
	for i, frequency := range rotary.Frequencies {
		rotary.Frequencies[i] *= r.scale(frequency)
	}
	return rotary
}

func (r Rope) scale(frequency float64) float64 {
	switch {
	case r.Scaling == "" || r.Scaling == "default":
		return 1
	case r.Scaling == "linear" && r.Factor > 0:
		return 1 / r.Factor
	case r.Scaling == "llama3" && r.Factor > 0 && r.HighTurns > r.LowTurns && r.OriginalContext > 0:
		turns := float64(r.OriginalContext) * frequency / (2 * math.Pi)
		kept := min(max((turns-r.LowTurns)/(r.HighTurns-r.LowTurns), 0), 1)
		return kept + (1-kept)/r.Factor
	case r.Scaling == "linear" || r.Scaling == "llama3":
		blocks.Fail("llama.New", "the rope scaling lacks some of its factors: %+v", r)
	}
	blocks.Fail("llama.New",
		`the rope scaling %q is not supported; "default", "linear" and "llama3" are`, r.Scaling)
	return 0
}
