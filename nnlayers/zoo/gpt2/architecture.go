package gpt2

import (
	"cmp"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// Architecture loads and saves the folders of transformers' GPT2LMHeadModel.
var Architecture = arch.Of[*Model]{
	Names:        []string{"gpt2"},
	Build:        build,
	Fit:          fit,
	Describe:     describe,
	GGUF:         gguf,
	KeptSettings: generation.ConfigKeys(),
	KeptFiles:    []string{generation.ConfigFile},
}

var supported = arch.Supported{
	"add_cross_attention": {"false"},
	"is_causal":           {"true"},
}

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	c := struct {
		Config
		Tied   bool `json:"tie_word_embeddings"`
		Scaled bool `json:"scale_attn_weights"`
		// The names that other models use win over GPT-2's own.
		OtherHeads   int `json:"num_attention_heads"`
		OtherLayers  int `json:"num_hidden_layers"`
		OtherWidth   int `json:"hidden_size"`
		OtherContext int `json:"max_position_embeddings"`
	}{Config: Small(), Tied: true, Scaled: true}
	c.Dropout, c.EmbeddingDropout, c.AttentionDropout = 0.1, new(0.1), new(0.1)
	if err := folder.Decode(&c, supported); err != nil {
		return nil, err
	}
	c.Heads, c.Layers = cmp.Or(c.OtherHeads, c.Heads), cmp.Or(c.OtherLayers, c.Layers)
	c.Width, c.Context = cmp.Or(c.OtherWidth, c.Width), cmp.Or(c.OtherContext, c.Context)
	if err := arch.CheckLayers(c.Layers); err != nil {
		return nil, err
	}
	c.UntiedHead, c.Unscaled = !c.Tied, !c.Scaled
	if c.Activation == "gelu_new" {
		c.Activation = ""
	}
	// Where the rates agree, Dropout alone serves for all.
	if valueOr(c.EmbeddingDropout, c.Dropout) == c.Dropout {
		c.EmbeddingDropout = nil
	}
	if valueOr(c.AttentionDropout, c.Dropout) == c.Dropout {
		c.AttentionDropout = nil
	}
	return New(c.Config, options...), nil
}

// fit also takes a file that was quantized without the model, and so in transformers' layout.
func fit(m *Model, weights *state.File) ([]state.LoadOption, error) {
	isTransposed := func(e state.Entry) bool {
		return e.Encoding != tensor.Dense && strings.HasSuffix(e.Key, ".c_attn.weight") &&
			e.Shape[0] == m.Config.Width
	}
	if !slices.ContainsFunc(weights.Entries(), isTransposed) {
		return FromHuggingFace(), nil
	}
	values := state.Transform(func(key string, t *tensor.Tensor) *tensor.Tensor {
		if isProjection(key) {
			return t.Dequantize()
		}
		return t
	})
	return append([]state.LoadOption{values}, FromHuggingFace()...), nil
}

func describe(m *Model) (arch.Description, error) {
	c := m.Config
	weights := ToHuggingFace()
	if c.UntiedHead = m.LMHead.Weight != m.Tokens.Weight; c.UntiedHead {
		weights = []state.SaveOption{state.Transform(transposeProjection), state.Rename(prefixBody)}
	}
	return arch.Description{Config: c, Weights: weights, Settings: c.settings()}, nil
}

// settings returns what config.json needs beside c's fields.
func (c Config) settings() arch.Settings {
	return arch.Settings{
		"tie_word_embeddings": !c.UntiedHead,
		"scale_attn_weights":  !c.Unscaled,
		"model_type":          "gpt2",
		"architectures":       []string{"GPT2LMHeadModel"},
		"embd_pdrop":          valueOr(c.EmbeddingDropout, c.Dropout),
		"attn_pdrop":          valueOr(c.AttentionDropout, c.Dropout),
	}
}
