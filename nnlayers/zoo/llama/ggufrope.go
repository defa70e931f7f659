package llama

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/state"
)

// These tensors hold what each frequency is divided by.
const (
	factorsKey      = "rope_freqs.weight"
	shortFactorsKey = "rope_factors_short.weight"
	longFactorsKey  = "rope_factors_long.weight"
)

// readGGUFRope gives Llama 3's scaling, of which a file has only the factors, as a "longrope" that
// has the same ones at any length.
func readGGUFRope(h *arch.Header, c Config) Rope {
	r := Rope{Base: arch.Setting(h, "rope.freq_base", 0.0)}
	width := arch.Setting(h, "rope.dimension_count", c.headWidth())
	if width != c.headWidth() {
		if !c.family().phi || width <= 0 || width > c.headWidth() {
			h.Only(map[string]string{"rope.dimension_count": fmt.Sprint(c.headWidth())})
			return r
		}
		r.Share = float64(width) / float64(c.headWidth())
		if int(r.Share*float64(c.headWidth())) < width {
			r.Share = math.Nextafter(r.Share, 1)
		}
	}
	scaling := arch.Setting(h, "rope.scaling.type", "linear")
	factor := arch.Setting(h, "rope.scaling.factor", arch.Setting(h, "rope.scale_linear", 0.0))
	stretches := scaling != "none" && cmp.Or(factor, 1) != 1
	gain := arch.Setting(h, "rope.scaling.attn_factor", 1.0)
	original := arch.Setting(h, "rope.scaling.original_context_length", c.Context)
	r.Short, r.Long = h.Factors(shortFactorsKey, width/2), h.Factors(longFactorsKey, width/2)
	if always := h.Factors(factorsKey, width/2); always != nil && r.Short == nil {
		r.Short, r.Long, original = always, always, c.Context
	}
	switch hasFactors := r.Short != nil || r.Long != nil; {
	case !slices.Contains([]string{"none", "linear", "yarn", "longrope"}, scaling):
		h.Only(map[string]string{"rope.scaling.type": "linear"})
	case stretches && (hasFactors || c.family().phi):
		h.Only(map[string]string{"rope.scaling.factor": "1", "rope.scale_linear": "1"})
	case hasFactors:
		r.Scaling, r.OriginalContext, r.Gain = "longrope", original, gain
	case stretches && scaling == "yarn":
		r.Scaling, r.OriginalContext, r.Factor = "yarn", original, factor
		r.FastTurns = arch.Setting(h, "rope.scaling.yarn_beta_fast", 0.0)
		r.SlowTurns = arch.Setting(h, "rope.scaling.yarn_beta_slow", 0.0)
		r.Round = new(arch.Setting(h, "rope.scaling.yarn_truncate", true))
		r.Gain = gain * arch.Setting(h, "rope.scaling.yarn_attn_factor", r.gain())
		h.Only(map[string]string{"rope.scaling.yarn_ext_factor": "1"})
	case gain != 1:
		h.Only(map[string]string{"rope.scaling.attn_factor": "1"})
	case stretches:
		r.Scaling, r.Factor = "linear", factor
	}
	return r
}

func writeGGUFRope(d arch.GGUFDescription, c Config) error {
	r, rotary := c.Rope.written(c.Context), c.Rope.embedding(c, 0)
	original := count(cmp.Or(r.OriginalContext, c.Context))
	d.Fields["rope.freq_base"] = number(r.Base)
	d.Fields["rope.dimension_count"] = count(2 * len(rotary.Frequencies))
	isUsualYarn := r.Scaling == "yarn" &&
		cmp.Or(r.FastTurns, 32) == 32 && cmp.Or(r.SlowTurns, 1) == 1 && *cmp.Or(r.Round, new(true))
	sameAtAnyLength := r.Scaling == "llama3" ||
		r.Scaling == "longrope" && slices.Equal(r.Short, r.Long) && rotary.Gain == 1
	switch {
	case r.Scaling == "default", r.Scaling == "dynamic": // which starts past the context
	case r.Scaling == "linear":
		d.Fields["rope.scaling.type"] = state.NewField("linear")
		d.Fields["rope.scaling.factor"] = number(r.Factor)
	case isUsualYarn:
		usualGain := Rope{Scaling: "yarn", Factor: r.Factor}.gain()
		d.Fields["rope.scaling.type"] = state.NewField("yarn")
		d.Fields["rope.scaling.factor"] = number(r.Factor)
		d.Fields["rope.scaling.original_context_length"] = original
		d.Fields["rope.scaling.attn_factor"] = number(rotary.Gain / usualGain)
	case sameAtAnyLength && d.Name == "llama":
		factors := Rope{Base: r.Base}.embedding(c, 0).Frequencies
		for i, frequency := range rotary.Frequencies {
			factors[i] /= frequency
		}
		d.Factors[factorsKey] = factors
	case r.Scaling == "longrope" && (d.Name == "llama" || d.Name == "phi3"):
		d.Factors[shortFactorsKey], d.Factors[longFactorsKey] = r.Short, r.Long
		d.Fields["rope.scaling.type"] = state.NewField("longrope")
		d.Fields["rope.scaling.original_context_length"] = original
		d.Fields["rope.scaling.attn_factor"] = number(rotary.Gain)
	default:
		return fmt.Errorf("GGUF's %s cannot hold this model's rope scaling: %+v", d.Name, r)
	}
	return nil
}
