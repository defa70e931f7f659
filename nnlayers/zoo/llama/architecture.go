package llama

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/state"
)

// Architecture loads and saves the folders of transformers' LlamaForCausalLM and its relatives.
var Architecture = arch.Of[*Model]{
	Names:        slices.AppendSeq(slices.Collect(maps.Keys(families)), maps.Keys(otherNames)),
	Build:        build,
	Fit:          fit,
	Describe:     describe,
	GGUF:         gguf,
	KeptSettings: generation.ConfigKeys(),
	KeptFiles:    []string{generation.ConfigFile},
}

// multimodal is the model_type of a Gemma that also sees images. Only its text model is loaded.
const multimodal = "gemma3"

var otherNames = map[string]string{multimodal: "gemma3_text", "ministral": "mistral"}

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	c, err := readConfig(folder)
	if err != nil {
		return nil, err
	}
	return New(c, options...), nil
}

// fit takes the text model out of a multimodal one, whose keys have had two spellings.
func fit(*Model, *state.File) ([]state.LoadOption, error) {
	ownKey := func(key string) string { return strings.Replace(key, "language_model.", "", 1) }
	return []state.LoadOption{state.Rename(ownKey)}, nil
}

func describe(m *Model) (arch.Description, error) {
	describes := func(r Rope, have *nnlayers.RotaryEmbedding) bool {
		want := r.embedding(m.Config, 0)
		return have == nil || slices.Equal(have.Frequencies, want.Frequencies) && have.Gain == want.Gain
	}
	if !describes(m.Config.Rope, m.Decoder.Rotary) ||
		!describes(m.Config.SlidingRope, m.Decoder.SlidingRotary) {
		return arch.Description{}, errors.New("config.json cannot describe this model's rotary " +
			"frequencies; build it with a Config.Rope that gives them")
	}
	c, settings := m.Config.written()
	c.TiedHead = m.LMHead.Weight == m.Decoder.Tokens.Weight
	d := arch.Description{Config: c, Settings: settings}
	if c.Family == "mistral" && c.LayerTypes != nil { // transformers' Mistral has one kind of layer
		settings["model_type"], settings["architectures"] = "ministral", []string{"MinistralForCausalLM"}
	}
	if c.TiedHead {
		isNotHead := func(key string) bool { return key != "lm_head.weight" }
		d.Weights = []state.SaveOption{state.Only(isNotHead)}
	}
	return d, nil
}
