package bart

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/heads"
	"github.com/strut/strut/state"
)

// Architecture loads and saves the folders of transformers' BartForConditionalGeneration and
// BartForSequenceClassification. It also loads those of BartModel.
var Architecture = arch.Of[*Model]{
	Names:        []string{"bart"},
	Build:        build,
	Optional:     []string{"final_logits_bias"},
	Fit:          fit,
	Describe:     describe,
	Heads:        []arch.Head{heads.SequenceHead},
	KeptSettings: generation.ConfigKeys(),
	KeptFiles:    []string{generation.ConfigFile},
}

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	if folder.HasClass("ForCausalLM") {
		return nil, errors.New("BartForCausalLM, a decoder alone, is not supported")
	}
	c := Large()
	if err := folder.Decode(&c, arch.Supported{"is_decoder": {"false"}, "is_causal": {}}); err != nil {
		return nil, err
	}
	return New(c, options...), nil
}

func fit(*Model, *state.File) ([]state.LoadOption, error) {
	return []state.LoadOption{state.StripPrefix("model")}, nil
}

func describe(m *Model) (arch.Description, error) {
	c, shared := m.Config, m.Shared.Weight
	c.Activation = cmp.Or(c.Activation, "gelu")
	c.Tied = m.Encoder.Tokens.Weight == shared && m.Decoder.Tokens.Weight == shared &&
		(m.LMHead == nil || m.LMHead.Weight == shared)
	copies := []string{"encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight"}
	rename := func(key string) string {
		switch step, _, _ := strings.Cut(key, "."); {
		case c.Tied && slices.Contains(copies, key):
			return ""
		case step == "shared" || step == "encoder" || step == "decoder":
			return "model." + key
		}
		return key
	}
	return arch.Description{
		Config:  c,
		Weights: []state.SaveOption{state.Rename(rename)},
		Settings: arch.Settings{
			"model_type": "bart", "architectures": []string{"BartForConditionalGeneration"},
		},
	}, nil
}
