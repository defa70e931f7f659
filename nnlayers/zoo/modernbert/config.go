package modernbert

import (
	"cmp"

	"github.com/strut/strut/nnlayers/kit"
)

// Config gives a model's sizes. Its JSON names are those of Hugging Face's config.json.
type Config struct {
	Vocab   int `json:"vocab_size"`
	Context int `json:"max_position_embeddings"` // the longest sequence
	Width   int `json:"hidden_size"`
	Hidden  int `json:"intermediate_size"` // the width inside each MLP
	Layers  int `json:"num_hidden_layers"`
	Heads   int `json:"num_attention_heads"`
	// Padding is the id whose vector does not train, or nil.
	Padding *int `json:"pad_token_id"`

	// GlobalEvery says which layers see the whole text: the first, and then one in so many. Zero
	// stands for 3. In the others a token sees Window/2 tokens to either side.
	GlobalEvery int `json:"global_attn_every_n_layers,omitempty"`
	Window      int `json:"local_attention"`
	// LayerTypes, unless nil, replaces GlobalEvery with [Global] or [Local] for each layer.
	LayerTypes []string `json:"layer_types,omitempty"`
	GlobalRope Rope     `json:"-"`
	LocalRope  Rope     `json:"-"`

	// Activation is that of the MLPs, by its name in transformers. Empty stands for "gelu".
	Activation string `json:"hidden_activation,omitempty"`
	// Eps is that of the layer norms. Zero stands for 1e-5.
	Eps float64 `json:"norm_eps,omitempty"`

	NormBias         bool    `json:"norm_bias"`
	AttentionBias    bool    `json:"attention_bias"`
	MLPBias          bool    `json:"mlp_bias"`
	EmbeddingDropout float64 `json:"embedding_dropout"`
	AttentionDropout float64 `json:"attention_dropout"`
	MLPDropout       float64 `json:"mlp_dropout"`

	// The rest is for heads. ClassifierPooling is "mean", or "cls" or empty for the first token.
	ClassifierPooling    string  `json:"classifier_pooling,omitempty"`
	ClassifierActivation string  `json:"classifier_activation,omitempty"`
	ClassifierDropout    float64 `json:"classifier_dropout"`
	ClassifierBias       bool    `json:"classifier_bias"`
	DecoderBias          bool    `json:"decoder_bias"`
}

// The types of layer.
const (
	Global = "full_attention"
	Local  = "sliding_attention"
)

func (c Config) eps() float64 { return cmp.Or(c.Eps, 1e-5) }

func (c Config) isLocal(layer int) bool {
	if c.LayerTypes != nil {
		return c.LayerTypes[layer] == Local
	}
	return layer%cmp.Or(c.GlobalEvery, 3) != 0
}

func (c Config) check() {
	sizes := min(c.Vocab, c.Context, c.Width, c.Hidden, c.Layers, c.Heads, c.Window)
	if sizes <= 0 || c.Width%c.Heads != 0 {
		kit.Fail(constructor, nil, "needs positive sizes and a width that the heads divide, not %+v", c)
	}
	c.GlobalRope.check(c.Width / c.Heads)
	c.LocalRope.check(c.Width / c.Heads)
	if c.LayerTypes != nil && len(c.LayerTypes) != c.Layers {
		kit.Fail(constructor, nil,
			"layer_types has %d entries for %d layers", len(c.LayerTypes), c.Layers)
	}
	for _, kind := range c.LayerTypes {
		if kind != Global && kind != Local {
			kit.Fail(constructor, nil, "layer_types has %q, not %q or %q", kind, Global, Local)
		}
	}
	if p := c.ClassifierPooling; p != "" && p != "cls" && p != "mean" {
		kit.Fail(constructor, nil, `classifier_pooling is %q, not "cls" or "mean"`, p)
	}
}
