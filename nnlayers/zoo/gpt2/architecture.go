package gpt2

import (
	"cmp"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/state"
)

// Architecture loads and saves the folders of transformers' GPT2LMHeadModel.
var Architecture = arch.Of[*Model]{
	Names:     []string{"gpt2"},
	Build:     build,
	Fit:       func(*Model, *state.File) ([]state.LoadOption, error) { return FromHuggingFace(), nil },
	Describe:  describe,
	KeptFiles: []string{"generation_config.json"},
}

var supported = arch.Supported{
	"activation_function":             {`"gelu_new"`, `"gelu_pytorch_tanh"`},
	"tie_word_embeddings":             {"true"},
	"scale_attn_weights":              {"true"},
	"scale_attn_by_inverse_layer_idx": {"false"},
	"add_cross_attention":             {"false"},
	"is_causal":                       {"true"},
}

func build(folder *arch.Folder, options ...nnlayers.Option) (*Model, error) {
	c := struct {
		Config
		OverridingHeads int `json:"num_attention_heads"`
	}{Config: Small()}
	c.Dropout, c.EmbeddingDropout, c.AttentionDropout = 0.1, new(0.1), new(0.1)
	if err := folder.Decode(&c, supported); err != nil {
		return nil, err
	}
	if err := arch.CheckLayers(c.Layers); err != nil {
		return nil, err
	}
	c.Heads = cmp.Or(c.OverridingHeads, c.Heads)
	// Where the rates agree, Dropout alone serves for all.
	if valueOr(c.EmbeddingDropout, c.Dropout) == c.Dropout {
		c.EmbeddingDropout = nil
	}
	if valueOr(c.AttentionDropout, c.Dropout) == c.Dropout {
		c.AttentionDropout = nil
	}
	return New(c.Config, options...), nil
}

func describe(m *Model) (arch.Description, error) {
	c := m.Config
	return arch.Description{Config: c, Weights: ToHuggingFace(), Settings: arch.Settings{
		"model_type":    "gpt2",
		"architectures": []string{"GPT2LMHeadModel"},
		"embd_pdrop":    valueOr(c.EmbeddingDropout, c.Dropout),
		"attn_pdrop":    valueOr(c.AttentionDropout, c.Dropout),
	}}, nil
}
