package llama

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers/kit"
)

// Config gives a model's sizes. Its JSON names are those of Hugging Face's config.json.
type Config struct {
	// Family is "llama", "mistral", "qwen2", "qwen3", "gemma3_text" or "phi3". "" stands for "llama".
	Family  string `json:"model_type"`
	Vocab   int    `json:"vocab_size"`
	Context int    `json:"max_position_embeddings"` // the longest sequence
	Width   int    `json:"hidden_size"`
	Hidden  int    `json:"intermediate_size"` // the width inside each MLP
	Layers  int    `json:"num_hidden_layers"`
	Heads   int    `json:"num_attention_heads"`
	// KVHeads counts the heads of keys and values, each of which serves a group of queries.
	// Zero stands for Heads.
	KVHeads int `json:"num_key_value_heads,omitempty"`
	// HeadWidth is the width of each head. Zero stands for Width/Heads.
	HeadWidth int `json:"head_dim,omitempty"`
	// Eps is that of the norms. Zero stands for 1e-6.
	Eps float64 `json:"rms_norm_eps,omitempty"`
	// Activation is that of the MLPs, by its name in transformers. "" stands for the family's.
	Activation    string `json:"hidden_act,omitempty"`
	Rope          Rope   `json:"rope_parameters"`
	TiedHead      bool   `json:"tie_word_embeddings"`
	AttentionBias bool   `json:"attention_bias"`
	MLPBias       bool   `json:"mlp_bias"`
	// Pad, unless nil, is the token whose embedding gets no gradient from being looked up.
	Pad *int `json:"pad_token_id,omitempty"`
	// AttentionDropout applies to the attention weights.
	AttentionDropout float64 `json:"attention_dropout"`

	// Window, unless 0, is how many positions a sliding layer sees, its own included.
	Window int `json:"sliding_window,omitempty"`
	// LayerTypes holds "sliding_attention" or "full_attention" for each layer. Without it, all
	// layers slide if there is a Window.
	LayerTypes []string `json:"layer_types,omitempty"`

	// Dropout applies to each branch of Phi-3.
	Dropout float64 `json:"resid_pdrop,omitempty"`
	// SlidingRope replaces Rope in Gemma's sliding layers.
	SlidingRope Rope `json:"-"`
	// ScoreWidth replaces HeadWidth in Gemma's 1/√width. Zero stands for HeadWidth.
	ScoreWidth float64 `json:"query_pre_attn_scalar,omitempty" arch:"int"`
	// LogitCap, unless 0, bounds Gemma's logits with a tanh.
	LogitCap float64 `json:"final_logit_softcapping,omitempty"`
}

const sliding, full = "sliding_attention", "full_attention"

// A family is how one model_type differs from Llama.
type family struct {
	class    string // in transformers
	defaults Config // for what config.json leaves out

	// These settings count only in the families that have them.
	attentionBias, mlpBias, window, layerTypes bool

	optionalWindow bool // use_sliding_window turns the window on
	queryBias      bool // queries, keys and values always have a bias
	headNorms      bool // each head's queries and keys are normalized
	// gemma has scaled embeddings, norms that multiply by 1 + weight, and a norm after each branch.
	gemma bool
	// phi has one projection for queries, keys and values, and one for the MLP's two halves.
	phi bool
}

var families = map[string]family{
	"llama": {
		class: "LlamaForCausalLM", attentionBias: true, mlpBias: true,
		defaults: Config{Vocab: 32000, Context: 2048, Width: 4096, Hidden: 11008, Layers: 32, Heads: 32},
	},
	"mistral": {
		class: "MistralForCausalLM", window: true, layerTypes: true,
		defaults: Config{Vocab: 32000, Context: 131072, Width: 4096, Hidden: 14336, Layers: 32,
			Heads: 32, KVHeads: 8, Window: 4096},
	},
	"qwen2": {
		class: "Qwen2ForCausalLM", window: true, layerTypes: true, optionalWindow: true, queryBias: true,
		defaults: Config{Vocab: 151936, Context: 32768, Width: 4096, Hidden: 22016, Layers: 32,
			Heads: 32, KVHeads: 32, Window: 4096},
	},
	"qwen3": {
		class: "Qwen3ForCausalLM", attentionBias: true, window: true, layerTypes: true,
		optionalWindow: true, headNorms: true,
		defaults: Config{Vocab: 151936, Context: 32768, Width: 4096, Hidden: 22016, Layers: 32,
			Heads: 32, KVHeads: 32, HeadWidth: 128, Window: 4096},
	},
	"gemma3_text": {
		class: "Gemma3ForCausalLM", attentionBias: true, window: true, layerTypes: true,
		headNorms: true, gemma: true,
		defaults: Config{Vocab: 262208, Context: 131072, Width: 2304, Hidden: 9216, Layers: 26,
			Heads: 8, KVHeads: 4, HeadWidth: 256, Window: 4096, ScoreWidth: 256, TiedHead: true,
			Activation: "gelu_pytorch_tanh", Pad: new(0)},
	},
	"phi3": {
		class: "Phi3ForCausalLM", window: true, phi: true,
		defaults: Config{Vocab: 32064, Context: 4096, Width: 3072, Hidden: 8192, Layers: 32, Heads: 32,
			Eps: 1e-5, Pad: new(32000)},
	},
}

func (c Config) family() family { return families[cmp.Or(c.Family, "llama")] }

func (c Config) kvHeads() int { return cmp.Or(c.KVHeads, c.Heads) }

func (c Config) headWidth() int { return cmp.Or(c.HeadWidth, c.Width/max(c.Heads, 1)) }

func (c Config) eps() float64 { return cmp.Or(c.Eps, 1e-6) }

func (c Config) activation() string {
	return cmp.Or(c.Activation, c.family().defaults.Activation, "silu")
}

// window returns that of a layer, or 0 if it sees all earlier positions.
func (c Config) window(layer int) int {
	if c.LayerTypes != nil && c.LayerTypes[layer] == full {
		return 0
	}
	return c.Window
}

// dropForeign clears the settings that c's family lacks, and returns the name of one that was set.
func (c *Config) dropForeign() (name string) {
	f := c.family()
	if !f.layerTypes && c.LayerTypes != nil {
		c.LayerTypes, name = nil, "LayerTypes"
	}
	if !f.gemma && (c.SlidingRope.Base != 0 || c.SlidingRope.Scaling != "") {
		c.SlidingRope, name = Rope{}, "SlidingRope"
	}
	return cmp.Or(name,
		dropUnless(f.attentionBias, &c.AttentionBias, "AttentionBias"),
		dropUnless(f.mlpBias, &c.MLPBias, "MLPBias"),
		dropUnless(f.window, &c.Window, "Window"),
		dropUnless(f.phi, &c.Dropout, "Dropout"),
		dropUnless(f.gemma, &c.ScoreWidth, "ScoreWidth"),
		dropUnless(f.gemma, &c.LogitCap, "LogitCap"))
}

func dropUnless[T comparable](known bool, setting *T, name string) string {
	var zero T
	if known || *setting == zero {
		return ""
	}
	*setting = zero
	return name
}

func (c Config) check() {
	fail := func(format string, args ...any) { kit.Fail("llama.New", nil, format, args...) }
	smallest := min(c.Vocab, c.Context, c.Width, c.Hidden, c.Layers, c.Heads, c.kvHeads())
	isUnknown := func(kind string) bool { return kind != sliding && kind != full }
	switch foreign := c.dropForeign(); {
	case c.family().class == "":
		fail("there is no family %q; these are: %s",
			c.Family, strings.Join(slices.Sorted(maps.Keys(families)), ", "))
	case foreign != "":
		fail("the family %q has no %s", cmp.Or(c.Family, "llama"), foreign)
	case smallest <= 0 || c.Heads%c.kvHeads() != 0 || c.Window < 0 || c.ScoreWidth < 0:
		fail("needs positive sizes and heads that the key-value heads divide, not %+v", c)
	case c.LayerTypes != nil && len(c.LayerTypes) != c.Layers,
		slices.ContainsFunc(c.LayerTypes, isUnknown):
		fail("layer_types needs %q or %q for each of %d layers, not %.200s",
			sliding, full, c.Layers, strings.Join(c.LayerTypes, ", "))
	case c.Window == 0 && slices.Contains(c.LayerTypes, sliding):
		fail("layer_types has sliding layers, but there is no sliding_window")
	case !(0 <= c.AttentionDropout && c.AttentionDropout <= 1):
		fail("attention_dropout is %v, not between 0 and 1", c.AttentionDropout)
	case c.family().phi && !slices.Contains([]string{"", "default", "longrope"}, c.Rope.Scaling):
		fail("the rope scaling %q is not supported for Phi-3; longrope is", c.Rope.Scaling)
	case !c.family().phi && (cmp.Or(c.Rope.Share, 1) != 1 || cmp.Or(c.SlidingRope.Share, 1) != 1):
		fail("partial_rotary_factor is not 1, which only Phi-3 supports")
	}
}
