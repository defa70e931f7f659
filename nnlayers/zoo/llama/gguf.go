package llama

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

var gguf = arch.GGUF[*Model]{
	Names: []string{"llama", "qwen2", "qwen3", "gemma3", "phi3"},
	Read:  readGGUF, Write: writeGGUF, Layout: ggufLayout,
}

// ggufName returns general.architecture.
func (c Config) ggufName() string {
	renamed := map[string]string{"mistral": "llama", "gemma3_text": "gemma3"}
	return cmp.Or(renamed[c.Family], c.Family, "llama")
}

// followedOnly are the fields that would change the results, each with the value that does not.
var followedOnly = map[string]string{
	"expert_count": "0", "attention.causal": "true", "attention.scale": "0",
	"attention.max_alibi_bias": "0", "attention.clamp_kqv": "0", "attn_logit_softcapping": "0",
	"rope.dimension_sections": "", "rope.scaling.alpha": "0", "rope.scaling.yarn_log_multiplier": "0",
}

func readGGUF(h *arch.Header) arch.Description {
	h.Only(followedOnly)
	c := Config{
		Family:        cmp.Or(otherNames[h.Name], h.Name),
		Vocab:         h.Rows("token_embd.weight"),
		Context:       arch.Needed[int](h, "context_length"),
		Width:         arch.Needed[int](h, "embedding_length"),
		Hidden:        arch.Needed[int](h, "feed_forward_length"),
		Layers:        arch.Needed[int](h, "block_count"),
		Heads:         arch.Needed[int](h, "attention.head_count"),
		KVHeads:       arch.Setting(h, "attention.head_count_kv", 0),
		HeadWidth:     arch.Setting(h, "attention.key_length", 0),
		Eps:           arch.Needed[float64](h, "attention.layer_norm_rms_epsilon"),
		Window:        arch.Setting(h, "attention.sliding_window", 0),
		LogitCap:      arch.Setting(h, "final_logit_softcapping", 0.0),
		TiedHead:      !h.Has("output.weight"),
		AttentionBias: h.Has("blk.0.attn_output.bias"),
		MLPBias:       h.Has("blk.0.ffn_down.bias"),
	}
	if err := cmp.Or(arch.CheckLayers(c.Layers), arch.CheckHeadWidth(c.headWidth())); err != nil {
		h.Failf("%w", err)
		return arch.Description{}
	}
	h.Only(map[string]string{"attention.value_length": fmt.Sprint(c.headWidth())})
	c.Rope = readGGUFRope(h, c)
	if f := c.family(); f.gemma {
		c.ScoreWidth, c.SlidingRope.Base = c.ggufScoreWidth(), arch.Setting(h, "rope.freq_base_swa", 0.0)
		c.LayerTypes = readGGUFLayerTypes(h, c)
	} else if !f.phi {
		c.Window = 0 // as in llama.cpp
	}
	c.dropForeign()
	c, settings := c.written()
	return arch.Description{Config: c, Settings: settings}
}

// ggufScoreWidth returns Gemma's ScoreWidth. No field holds it: llama.cpp knows the one model
// that differs, the largest, by its number of layers.
func (c Config) ggufScoreWidth() float64 {
	if c.Layers == 62 {
		return float64(c.Width / max(c.Heads, 1))
	}
	return float64(c.headWidth())
}

// slidingKey holds whether each of Gemma's layers slides, or how often one does not.
const slidingKey, usualFullEvery = "attention.sliding_window_pattern", 6

func readGGUFLayerTypes(h *arch.Header, c Config) []string {
	if c.Window == 0 {
		return nil
	}
	if !h.Field(slidingKey).IsList() {
		every := arch.Setting(h, slidingKey, usualFullEvery)
		return layerTypes(c.Layers, func(layer int) bool { return every == 0 || (layer+1)%every != 0 })
	}
	slides := arch.Setting[[]int](h, slidingKey, nil)
	return layerTypes(min(len(slides), c.Layers+1), func(layer int) bool { return slides[layer] != 0 })
}

func writeGGUF(m *Model) (d arch.GGUFDescription, err error) {
	c, f := m.Config, m.Config.family()
	if setting := c.beyondGGUF(); setting != "" {
		return d, fmt.Errorf("GGUF's %s cannot hold this model's %s", c.ggufName(), setting)
	}
	slides := make([]bool, c.Layers)
	for layer := range slides {
		slides[layer] = c.window(layer) > 0
	}
	d = arch.GGUFDescription{Name: c.ggufName(), Factors: map[string][]float64{}, Fields: state.Fields{
		"context_length":                   count(c.Context),
		"embedding_length":                 count(c.Width),
		"feed_forward_length":              count(c.Hidden),
		"block_count":                      count(c.Layers),
		"attention.head_count":             count(c.Heads),
		"attention.head_count_kv":          count(c.kvHeads()),
		"attention.key_length":             count(c.headWidth()),
		"attention.value_length":           count(c.headWidth()),
		"attention.layer_norm_rms_epsilon": number(c.eps()),
	}}
	switch {
	case f.gemma:
		d.Fields["attention.sliding_window"] = count(c.Window)
		d.Fields[slidingKey] = state.NewListField(slides)
		d.Fields["rope.freq_base_swa"] = number(cmp.Or(c.SlidingRope.Base, defaultBase))
		d.Fields["final_logit_softcapping"] = number(c.LogitCap)
	case f.phi:
		d.Fields["attention.sliding_window"] = count(c.Window)
	case slices.Contains(slides, true): // these have no window in GGUF, and within it none shows
		d.Fields["context_length"] = count(min(c.Context, c.Window))
	}
	return d, writeGGUFRope(d, c)
}

func count(n int) state.Field { return state.NewField(uint32(n)) }

func number(x float64) state.Field { return state.NewField(float32(x)) }

// beyondGGUF names a setting that llama.cpp would not follow, if there is one.
func (c Config) beyondGGUF() string {
	f := c.family()
	switch {
	case c.activation() != cmp.Or(f.defaults.Activation, "silu"):
		return "activation"
	case c.AttentionBias && c.ggufName() != "llama":
		return "attention_bias"
	case (f.phi || f.queryBias) && c.Heads*c.headWidth() != c.Width:
		return "head_dim"
	case f.gemma && cmp.Or(c.ScoreWidth, float64(c.headWidth())) != c.ggufScoreWidth():
		return "query_pre_attn_scalar"
	case cmp.Or(c.SlidingRope.Scaling, "default") != "default":
		return "rope scaling in sliding layers"
	}
	return ""
}

var ggufLayers = map[string]string{
	"model.embed_tokens":                      "token_embd",
	"model.layers.#.input_layernorm":          "blk.#.attn_norm",
	"model.layers.#.self_attn.q_proj":         "blk.#.attn_q",
	"model.layers.#.self_attn.k_proj":         "blk.#.attn_k",
	"model.layers.#.self_attn.v_proj":         "blk.#.attn_v",
	"model.layers.#.self_attn.qkv_proj":       "blk.#.attn_qkv",
	"model.layers.#.self_attn.q_norm":         "blk.#.attn_q_norm",
	"model.layers.#.self_attn.k_norm":         "blk.#.attn_k_norm",
	"model.layers.#.self_attn.o_proj":         "blk.#.attn_output",
	"model.layers.#.post_attention_layernorm": "blk.#.ffn_norm",
	"model.layers.#.mlp.gate_proj":            "blk.#.ffn_gate",
	"model.layers.#.mlp.up_proj":              "blk.#.ffn_up",
	"model.layers.#.mlp.down_proj":            "blk.#.ffn_down",
	"model.norm":                              "output_norm",
	"lm_head":                                 "output",
}

func ggufLayout(m *Model) arch.Layout {
	c, l := m.Config, arch.Layout{Layers: maps.Clone(ggufLayers)}
	switch f := c.family(); {
	case f.gemma:
		l.Layers["model.layers.#.post_attention_layernorm"] = "blk.#.post_attention_norm"
		l.Layers["model.layers.#.pre_feedforward_layernorm"] = "blk.#.ffn_norm"
		l.Layers["model.layers.#.post_feedforward_layernorm"] = "blk.#.post_ffw_norm"
		l.FromFile, l.ToFile = shiftNorms(-1), shiftNorms(1)
	case f.phi:
		delete(l.Layers, "model.layers.#.mlp.up_proj")
		l.Layers["model.layers.#.mlp.gate_up_proj"] = "blk.#.ffn_up"
	case c.ggufName() == "llama":
		half := c.headWidth() / 2
		l.FromFile, l.ToFile = c.transposeHeads(half, 2), c.transposeHeads(2, half)
	}
	return l
}

// shiftNorms converts between Gemma's weights and the factors, 1 + weight, that a file has.
func shiftNorms(by float64) []state.Option {
	return []state.Option{state.Transform(func(key string, t *tensor.Tensor) *tensor.Tensor {
		if !strings.HasSuffix(key, "norm.weight") {
			return t
		}
		return t.To(tensor.Float32).Dequantize().AddScalar(by)
	})}
}

// transposeHeads takes the features of each head of queries and keys for a matrix [rows, columns],
// and transposes that. We turn feature i against i + width/2, and llama.cpp's Llama turns 2i
// against 2i+1.
func (c Config) transposeHeads(rows, columns int) []state.Option {
	order := func(features int) []int {
		from, width := make([]int, features), rows*columns
		for i := range from {
			head, feature := i/width, i%width
			from[i] = head*width + feature%rows*columns + feature/rows
		}
		return from
	}
	return []state.Option{state.ReorderRows(func(key string, features int) []int {
		isTurned := strings.Contains(key, ".q_proj.") || strings.Contains(key, ".k_proj.")
		if !isTurned || features%c.headWidth() != 0 { // the load reports a wrong shape
			return nil
		}
		return order(features)
	})}
}
