package gpt2

import (
	"strings"

	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

const embeddingKey, headKey = "wte.weight", "lm_head.weight"

// FromHuggingFace returns the options with which state.Load reads the weights of transformers'
// GPT2Model or GPT2LMHeadModel.
func FromHuggingFace() []state.LoadOption {
	isWeight := func(key string) bool { // older files hold each block's causal mask too
		return !strings.HasSuffix(key, ".attn.bias") && !strings.HasSuffix(key, ".attn.masked_bias")
	}
	return []state.LoadOption{
		state.StripPrefix("transformer"), state.Only(isWeight), state.Transform(transposeProjection),
	}
}

// ToHuggingFace returns the options with which state.Save writes the weights of a GPT2LMHeadModel.
// The save fails if the model has adapters, which transformers would skip: call module.Merge first.
// It also fails if the head has weights of its own, since the file has only the embedding's.
// The options serve one save at a time.
func ToHuggingFace() []state.SaveOption {
	return []state.SaveOption{
		state.Transform(refuseUntiedHead()),
		state.Transform(refuseAdapter),
		state.Transform(transposeProjection),
		state.Rename(dropHead),
		state.AddPrefix("transformer"),
	}
}

func isProjection(key string) bool {
	return strings.HasSuffix(key, ".c_attn.weight") || strings.HasSuffix(key, ".c_proj.weight") ||
		strings.HasSuffix(key, ".c_fc.weight")
}

// transposeProjection leaves a quantized one as it is, since its blocks lie along its rows.
func transposeProjection(key string, t *tensor.Tensor) *tensor.Tensor {
	switch encoding := t.Encoding(); {
	case !isProjection(key):
		return t
	case encoding == tensor.F16 || encoding == tensor.BF16: // which a file holds as plain floats
		return t.Dequantize().T()
	case encoding != tensor.Dense:
		return t
	}
	return t.T()
}

func refuseAdapter(key string, t *tensor.Tensor) *tensor.Tensor {
	if strings.Contains(key, ".weight.") || strings.Contains(key, ".bias.") {
		kit.Fail("gpt2.ToHuggingFace", nil,
			"transformers would skip this adapter; call module.Merge first")
	}
	return t
}

func prefixBody(key string) string {
	if key == headKey {
		return key
	}
	return "transformer." + key
}

func dropHead(key string) string {
	if key == headKey {
		return ""
	}
	return key
}

// refuseUntiedHead returns a transform that compares the head and the embedding, in either order.
func refuseUntiedHead() func(string, *tensor.Tensor) *tensor.Tensor {
	pair := map[string]*tensor.Tensor{}
	return func(key string, t *tensor.Tensor) *tensor.Tensor {
		if key == embeddingKey || key == headKey {
			pair[key] = t
		}
		if len(pair) == 2 {
			defer clear(pair)
			if !pair[headKey].Dequantize().Equal(pair[embeddingKey].Dequantize()) {
				kit.Fail("gpt2.ToHuggingFace", nil,
					"the head differs from the embedding and would be lost; save without these options")
			}
		}
		return t
	}
}
