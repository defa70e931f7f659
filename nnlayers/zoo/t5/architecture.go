package t5

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/state"
)

// Architecture loads and saves the folders of transformers' T5ForConditionalGeneration.
var Architecture = arch.Of[*Model]{
	Names:        []string{"t5"},
	Build:        build,
	Fit:          fit,
	Describe:     describe,
	KeptSettings: generation.ConfigKeys(),
	KeptFiles:    []string{generation.ConfigFile},
}

const headKey = "lm_head.weight"

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	if folder.HasClass("EncoderModel") || folder.HasClass("ForTokenClassification") {
		return nil, errors.New("T5's encoder without its decoder is not supported")
	}
	// These two settings give the defaults of three others.
	given := struct {
		MLP  string `json:"feed_forward_proj"`
		Tied bool   `json:"tie_word_embeddings"`
	}{"relu", true}
	if err := folder.Decode(&given, nil); err != nil {
		return nil, err
	}
	c := Small()
	c.Scaled = given.Tied
	c.Activation, c.Gated = strings.CutPrefix(given.MLP, "gated-")
	if given.MLP == "gated-gelu" {
		c.Activation = "gelu_new"
	}
	err := folder.Decode(&c, arch.Supported{"is_causal": {}})
	if err := cmp.Or(err, arch.CheckLayers(c.Layers, c.DecoderLayers)); err != nil {
		return nil, err
	}
	return New(c, options...), nil
}

func fit(m *Model, weights *state.File) ([]state.LoadOption, error) {
	if !slices.ContainsFunc(weights.Entries(), func(e state.Entry) bool { return e.Key == headKey }) {
		m.LMHead.Weight = m.Shared.Weight // whatever config.json says, as in transformers
	}
	isUsed := func(key string) bool { // the oldest files have this table too
		return !strings.HasSuffix(key, ".EncDecAttention.relative_attention_bias.weight")
	}
	return []state.LoadOption{state.Only(isUsed)}, nil
}

func describe(m *Model) (arch.Description, error) {
	c := m.Config
	c.Tied = m.LMHead.Weight == m.Shared.Weight
	mlp := c.Activation
	if c.Gated {
		mlp = "gated-" + strings.TrimSuffix(c.Activation, "_new")
	}
	isCopy := map[string]bool{
		headKey:                       c.Tied,
		"encoder.embed_tokens.weight": m.Encoder.Tokens.Weight == m.Shared.Weight,
		"decoder.embed_tokens.weight": m.Decoder.Tokens.Weight == m.Shared.Weight,
	}
	return arch.Description{
		Config:  c,
		Weights: []state.SaveOption{state.Only(func(key string) bool { return !isCopy[key] })},
		Settings: arch.Settings{
			"model_type":        "t5",
			"architectures":     []string{"T5ForConditionalGeneration"},
			"feed_forward_proj": mlp,
		},
	}, nil
}
