package vit

import (
	"cmp"
	"encoding/json"
)

// Config gives a model's sizes. Its JSON names are those of config.json.
type Config struct {
	// DINOv2 scales each branch of a block, and has no pooler.
	DINOv2 bool `json:"-"`

	Image    Size `json:"image_size"` // that the position embeddings are made for
	Patch    Size `json:"patch_size"`
	Channels int  `json:"num_channels"`
	Width    int  `json:"hidden_size"`
	Layers   int  `json:"num_hidden_layers"`
	Heads    int  `json:"num_attention_heads"`

	Activation       string  `json:"hidden_act"`
	QKVBias          bool    `json:"qkv_bias"`
	Eps              float64 `json:"layer_norm_eps"`
	Dropout          float64 `json:"hidden_dropout_prob"`
	AttentionDropout float64 `json:"attention_probs_dropout_prob"`

	// These are ViT's alone. A HeadWidth of zero stands for Width/Heads, and a PoolerWidth for Width.
	Hidden           int    `json:"intermediate_size,omitempty"`
	HeadWidth        int    `json:"head_dim,omitempty"`
	PoolerWidth      int    `json:"pooler_output_size,omitempty"`
	PoolerActivation string `json:"pooler_act,omitempty"`

	// These are DINOv2's alone. HiddenRatio gives the MLP's width as a multiple of Width, and DropPath
	// is the chance that a branch is skipped for an image.
	HiddenRatio float64 `json:"mlp_ratio,omitempty" arch:"int"`
	SwiGLU      bool    `json:"use_swiglu_ffn,omitempty"`
	LayerScale  float64 `json:"layerscale_value,omitempty"`
	DropPath    float64 `json:"drop_path_rate,omitempty"`
	MaskToken   bool    `json:"use_mask_token"`
}

// Base returns the sizes of ViT-B/16.
func Base() Config {
	return Config{
		Image: Size{224, 224}, Patch: Size{16, 16}, Channels: 3, Width: 768, Layers: 12, Heads: 12,
		Activation: "gelu", QKVBias: true, Eps: 1e-12, Hidden: 3072, PoolerActivation: "tanh",
	}
}

// DINOv2Base returns the sizes of DINOv2's ViT-B/14.
func DINOv2Base() Config {
	c := Base()
	c.Hidden, c.PoolerActivation = 0, ""
	c.DINOv2, c.Patch, c.Eps = true, Size{14, 14}, 1e-6
	c.HiddenRatio, c.LayerScale, c.MaskToken = 4, 1, true
	return c
}

func (c Config) hidden() int {
	if !c.DINOv2 {
		return c.Hidden
	}
	hidden := int(float64(c.Width) * c.HiddenRatio)
	if c.SwiGLU { // two thirds, rounded up to a multiple of 8
		return (hidden*2/3 + 7) / 8 * 8
	}
	return hidden
}

func (c Config) headWidth() int { return cmp.Or(c.HeadWidth, c.Width/c.Heads) }

// grid returns the rows and columns of patches that have a position embedding.
func (c Config) grid() Size { return Size{c.Image[0] / c.Patch[0], c.Image[1] / c.Patch[1]} }

// A Size is a height and a width. A square is one number in JSON.
type Size [2]int

// UnmarshalJSON reads a number or a pair.
func (s *Size) UnmarshalJSON(data []byte) error {
	if data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*[2]int)(s))
	}
	err := json.Unmarshal(data, &s[0])
	s[1] = s[0]
	return err
}

// MarshalJSON writes a number if it can.
func (s Size) MarshalJSON() ([]byte, error) {
	if s[0] == s[1] {
		return json.Marshal(s[0])
	}
	return json.Marshal([2]int(s))
}
