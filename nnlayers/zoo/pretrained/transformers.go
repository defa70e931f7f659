package pretrained

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/state"
)

// Each configuration starts from the defaults of transformers, which a file may leave out.

func buildGPT2(config []byte, options []nnlayers.Option) (module.Module, fitter, error) {
	c := struct {
		gpt2.Config
		OverridingHeads int `json:"num_attention_heads"`
	}{Config: gpt2.Small()}
	c.Dropout, c.EmbeddingDropout, c.AttentionDropout = 0.1, new(0.1), new(0.1)
	err := supported{
		"activation_function": {`"gelu_new"`, `"gelu_pytorch_tanh"`}, "tie_word_embeddings": {"true"}, "scale_attn_weights": {"true"},
		"scale_attn_by_inverse_layer_idx": {"false"}, "add_cross_attention": {"false"}, "is_causal": {"true"}, "quantization_config": nil,
	}.decode(config, &c)
	if err := cmp.Or(err, checkBlocks(c.Layers)); err != nil {
		return nil, nil, err
	}
	c.Heads = cmp.Or(c.OverridingHeads, c.Heads)
	for _, own := range []**float64{&c.EmbeddingDropout, &c.AttentionDropout} {
		if *own != nil && **own == c.Dropout {
			*own = nil // One setting then serves for all.
		}
	}
	return gpt2.New(c.Config, options...), func(*state.File) []state.LoadOption { return gpt2.FromHuggingFace() }, nil
}

func describeGPT2(m *gpt2.Model) description {
	return description{m.Config, gpt2.ToHuggingFace(), object{
		"model_type": "gpt2", "architectures": []string{"GPT2LMHeadModel"}, "attn_pdrop": m.Config.Dropout, "embd_pdrop": m.Config.Dropout,
	}}
}

func buildLlama(config []byte, options []nnlayers.Option) (module.Module, fitter, error) {
	type rope struct {
		llama.Rope
		Type string // the older name of rope_type
	}
	var c struct {
		llama.Config
		Parameters rope `json:"rope_parameters"`
		// Before version 5, transformers described the rotary embedding with these.
		Base    float64 `json:"rope_theta"`
		Scaling *rope   `json:"rope_scaling"`
	}
	c.Config = llama.Config{Vocab: 32000, Context: 2048, Width: 4096, Hidden: 11008, Layers: 32, Heads: 32}
	err := supported{
		"hidden_act": {`"silu"`, `"swish"`}, "attention_dropout": {"0"}, "partial_rotary_factor": {"1"},
		"rope_interleaved": {"false"}, "is_causal": {"true"}, "quantization_config": nil,
	}.decode(config, &c)
	if err := cmp.Or(err, checkBlocks(c.Layers)); err != nil {
		return nil, nil, err
	}
	if width := cmp.Or(c.HeadWidth, c.Width/max(c.Heads, 1)); width > widestHead {
		return nil, nil, fmt.Errorf("heads of %d features are wider than the limit of %d", width, widestHead)
	}
	given := cmp.Or(c.Scaling, &c.Parameters)
	c.Rope = given.Rope
	c.Rope.Base, c.Rope.Scaling = cmp.Or(given.Base, c.Base), cmp.Or(given.Scaling, given.Type)
	return llama.New(c.Config, options...), func(*state.File) []state.LoadOption {
		return []state.LoadOption{state.Only(func(key string) bool { return !strings.HasSuffix(key, ".rotary_emb.inv_freq") })}
	}, nil
}

func describeLlama(m *llama.Model) description {
	c := m.Config
	c.Rope.Base, c.Rope.Scaling = cmp.Or(c.Rope.Base, 10000), cmp.Or(c.Rope.Scaling, "default")
	more := object{"model_type": "llama", "architectures": []string{"LlamaForCausalLM"}, "rope_theta": c.Rope.Base}
	if c.Rope.Scaling != "default" {
		more["rope_scaling"] = c.Rope // for transformers before version 5, which would ignore the scaling otherwise
	}
	c.TiedHead = m.LMHead.Weight == m.Decoder.Tokens.Weight
	return description{c, []state.SaveOption{state.Only(func(key string) bool { return !c.TiedHead || key != "lm_head.weight" })}, more}
}

func buildBERT(config []byte, options []nnlayers.Option) (module.Module, fitter, error) {
	c := bert.Config{Vocab: 30522, Context: 512, Width: 768, Hidden: 3072, Layers: 12, Heads: 12, Dropout: 0.1, AttentionDropout: 0.1}
	err := supported{
		"hidden_act": {`"gelu"`}, "position_embedding_type": {`"absolute"`}, "is_decoder": {"false"},
		"add_cross_attention": {"false"}, "quantization_config": nil,
	}.decode(config, &c)
	if err := cmp.Or(err, checkBlocks(c.Layers)); err != nil {
		return nil, nil, err
	}
	m := bert.New(c, options...)
	return m, func(weights *state.File) []state.LoadOption {
		if !slices.ContainsFunc(weights.Entries(), func(e state.Entry) bool { return strings.Contains(e.Key, "pooler.") }) {
			m.Pooler = nil
		}
		return []state.LoadOption{
			state.StripPrefix("bert"),
			state.Rename(strings.NewReplacer("LayerNorm.gamma", "LayerNorm.weight", "LayerNorm.beta", "LayerNorm.bias").Replace),
			state.Only(func(key string) bool { // cls holds the heads of pretraining
				return !strings.HasPrefix(key, "cls.") && key != "embeddings.position_ids"
			}),
		}
	}, nil
}

func describeBERT(m *bert.Model) description {
	return description{m.Config, nil, object{"model_type": "bert", "architectures": []string{"BertModel"}}}
}
