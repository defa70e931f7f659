package gpt2

import (
	"cmp"
	"errors"
	"slices"

	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/state"
)

var gguf = arch.GGUF[*Model]{
	Names: []string{"gpt2"}, Read: readGGUF, Write: writeGGUF,
	Layout: func(*Model) arch.Layout { return arch.Layout{Layers: ggufLayers} },
}

var ggufLayers = map[string]string{
	"wte":             "token_embd",
	"wpe":             "position_embd",
	"h.#.ln_1":        "blk.#.attn_norm",
	"h.#.attn.c_attn": "blk.#.attn_qkv",
	"h.#.attn.c_proj": "blk.#.attn_output",
	"h.#.ln_2":        "blk.#.ffn_norm",
	"h.#.mlp.c_fc":    "blk.#.ffn_up",
	"h.#.mlp.c_proj":  "blk.#.ffn_down",
	"ln_f":            "output_norm",
	"lm_head":         "output",
}

func readGGUF(h *arch.Header) arch.Description {
	h.Only(map[string]string{"attention.causal": "true"})
	c := Config{
		Vocab:      h.Rows("token_embd.weight"),
		Context:    arch.Needed[int](h, "context_length"),
		Width:      arch.Needed[int](h, "embedding_length"),
		Hidden:     arch.Needed[int](h, "feed_forward_length"),
		Layers:     arch.Needed[int](h, "block_count"),
		Heads:      arch.Needed[int](h, "attention.head_count"),
		Eps:        arch.Needed[float64](h, "attention.layer_norm_epsilon"),
		UntiedHead: h.Has("output.weight"),
	}
	return arch.Description{Config: c, Settings: c.settings()}
}

func writeGGUF(m *Model) (arch.GGUFDescription, error) {
	c := m.Config
	tanhGELUs := []string{"", "gelu_new", "gelu_fast", "gelu_pytorch_tanh"}
	if c.Unscaled || c.ScaleByLayer || !slices.Contains(tanhGELUs, c.Activation) {
		return arch.GGUFDescription{}, errors.New("GGUF cannot hold a GPT-2 with another " +
			"activation_function, scale_attn_weights or scale_attn_by_inverse_layer_idx")
	}
	count := func(n int) state.Field { return state.NewField(uint32(n)) }
	return arch.GGUFDescription{Name: "gpt2", Fields: state.Fields{
		"context_length":               count(c.Context),
		"embedding_length":             count(c.Width),
		"feed_forward_length":          count(cmp.Or(c.Hidden, 4*c.Width)),
		"block_count":                  count(c.Layers),
		"attention.head_count":         count(c.Heads),
		"attention.layer_norm_epsilon": state.NewField(float32(cmp.Or(c.Eps, 1e-5))),
	}}, nil
}
