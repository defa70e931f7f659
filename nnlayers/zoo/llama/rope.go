package llama

import (
	"cmp"
	"math"
	"slices"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
)

const defaultBase = 10000

// Rope describes the rotary position embedding. The zero value is Llama 2's.
type Rope struct {
	// Base is that of the frequencies. Zero stands for 10000.
	Base float64 `json:"rope_theta,omitempty"`
	// Share is the part of each head that Phi-3 turns. Zero stands for 1.
	Share float64 `json:"partial_rotary_factor,omitempty"`
	// Scaling stretches the context. "" and "default" do not; "linear" slows every frequency by
	// Factor; "llama3" and "yarn" slow only the low ones; "dynamic" raises the base as a text grows
	// past the context; "longrope" has a factor for each frequency.
	Scaling string  `json:"rope_type,omitempty"`
	Factor  float64 `json:"factor,omitempty"`
	// OriginalContext is the context before it was stretched. Zero stands for Config.Context.
	OriginalContext int `json:"original_max_position_embeddings,omitempty"`

	// With "llama3", a frequency is slowed in full if it makes fewer than LowTurns turns in
	// OriginalContext positions, and not at all if it makes more than HighTurns.
	LowTurns  float64 `json:"low_freq_factor,omitempty"`
	HighTurns float64 `json:"high_freq_factor,omitempty"`

	// SlowTurns and FastTurns are the same for "yarn". Zero stands for 1 and 32. The frequencies
	// that they name are rounded to whole ones, unless Round is false.
	SlowTurns float64 `json:"beta_slow,omitempty"`
	FastTurns float64 `json:"beta_fast,omitempty"`
	Round     *bool   `json:"truncate,omitempty"`

	// With "longrope", Short slows the frequencies within OriginalContext, and Long in longer texts.
	Short []float64 `json:"short_factor,omitempty"`
	Long  []float64 `json:"long_factor,omitempty"`

	// Gain multiplies the turned features with "yarn" and "longrope". If it is 0 it follows from the
	// factor and, with "yarn", from the ratio that the two slopes give, if both are set.
	Gain         float64 `json:"attention_factor,omitempty"`
	GainSlope    float64 `json:"mscale,omitempty"`
	DivisorSlope float64 `json:"mscale_all_dim,omitempty"`
}

// embedding returns the one for a text of that length.
func (r Rope) embedding(c Config, length int) *nnlayers.RotaryEmbedding {
	width := int(float64(c.headWidth()) * cmp.Or(r.Share, 1))
	r.check(c, width)
	r.Base, r.OriginalContext = cmp.Or(r.Base, defaultBase), cmp.Or(r.OriginalContext, c.Context)
	r.Factor = cmp.Or(r.Factor, float64(c.Context)/float64(r.OriginalContext))
	if r.Scaling == "dynamic" && length > c.Context {
		stretch := r.Factor*float64(length)/float64(c.Context) - (r.Factor - 1)
		r.Base *= math.Pow(stretch, float64(width)/float64(width-2))
	}
	rotary := blocks.Rotary(width, r.Base)
	rotary.Gain = r.gain()
	for i, frequency := range rotary.Frequencies {
		rotary.Frequencies[i] *= r.scale(i, frequency, width, length)
	}
	return rotary
}

func (r Rope) check(c Config, width int) {
	whole := r.Factor >= 0 && r.OriginalContext >= 0
	switch r.Scaling {
	case "", "default", "yarn":
	case "linear", "dynamic":
		whole = r.Factor > 0
	case "llama3":
		whole = whole && r.Factor > 0 && r.HighTurns > r.LowTurns
	case "longrope":
		whole = whole && width > 1 && len(r.Short) == width/2 && len(r.Long) == width/2 &&
			min(slices.Min(r.Short), slices.Min(r.Long)) > 0
	default:
		kit.Fail("llama.New", nil, "the rope scaling %q is not supported; "+
			"default, linear, dynamic, yarn, llama3 and longrope are", r.Scaling)
	}
	if !whole {
		kit.Fail("llama.New", nil, "the rope scaling lacks some of its factors: %+v", r)
	}
	if width > c.headWidth() || r.Share < 0 {
		kit.Fail("llama.New", nil, "partial_rotary_factor is %v, not between 0 and 1", r.Share)
	}
}

// scale returns what the frequency of a pair of features is multiplied by.
func (r Rope) scale(pair int, frequency float64, width, length int) float64 {
	partly := func(kept float64) float64 {
		kept = min(max(kept, 0), 1)
		return kept + (1-kept)/r.Factor
	}
	switch r.Scaling {
	case "linear":
		return 1 / r.Factor
	case "llama3":
		turns := float64(r.OriginalContext) * frequency / (2 * math.Pi)
		return partly((turns - r.LowTurns) / (r.HighTurns - r.LowTurns))
	case "yarn":
		fast, slow := r.yarnRamp(float64(width))
		return partly(1 - (float64(pair)-fast)/cmp.Or(slow-fast, 0.001))
	case "longrope":
		if length > r.OriginalContext {
			return 1 / r.Long[pair]
		}
		return 1 / r.Short[pair]
	}
	return 1
}

// yarnRamp returns the last pair that keeps its frequency, and the first that is slowed in full.
func (r Rope) yarnRamp(width float64) (fast, slow float64) {
	pairWith := func(turns float64) float64 {
		return width / 2 * math.Log(float64(r.OriginalContext)/(2*math.Pi*turns)) / math.Log(r.Base)
	}
	fast, slow = pairWith(cmp.Or(r.FastTurns, 32)), pairWith(cmp.Or(r.SlowTurns, 1))
	if r.Round == nil || *r.Round {
		fast, slow = math.Floor(fast), math.Ceil(slow)
	}
	return max(fast, 0), min(slow, width-1)
}

func (r Rope) gain() float64 {
	growth := math.Log(max(r.Factor, 1))
	switch {
	case r.Scaling == "longrope":
		return cmp.Or(r.Gain, math.Sqrt(1+growth/math.Log(float64(r.OriginalContext))))
	case r.Scaling != "yarn":
		return 1
	case r.GainSlope != 0 && r.DivisorSlope != 0:
		return cmp.Or(r.Gain, (1+r.GainSlope*growth/10)/(1+r.DivisorSlope*growth/10))
	}
	return cmp.Or(r.Gain, 1+growth/10)
}

// steadyLength returns the length past which the frequencies change, or 0 if they never do.
func (r Rope) steadyLength(context int) int {
	switch r.Scaling {
	case "dynamic":
		return context
	case "longrope":
		return cmp.Or(r.OriginalContext, context)
	}
	return 0
}

// reach returns the longest sequence. These scalings stretch the context that config.json gives.
func (r Rope) reach(context int) int {
	stretched := 0.0
	switch r.Scaling {
	case "linear", "dynamic":
		stretched = r.Factor * float64(context)
	case "yarn":
		stretched = r.Factor * float64(cmp.Or(r.OriginalContext, context))
	}
	return max(context, int(min(stretched, math.MaxInt32)))
}
