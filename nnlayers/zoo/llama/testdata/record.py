"""Records tiny decoders of each family. zootest.py says how to run it."""

from typing import Any

import decoders
import transformers
from zootest import Model


def tiny(family: str, **settings: Any) -> Model:
    sizes = {"vocab_size": 40, "hidden_size": 16, "intermediate_size": 12, "num_hidden_layers": 2, "max_position_embeddings": 64}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 3}
    return transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(family, **sizes | heads | settings))


def rope(kind: str, **settings: Any) -> dict[str, Any]:
    return {"rope_type": kind, "rope_theta": 100.0} | settings


def longrope(pairs: int, **settings: Any) -> dict[str, Any]:
    return rope("longrope", short_factor=[1 + i / 4 for i in range(pairs)], long_factor=[2.0 + i for i in range(pairs)], **settings)


YARN = {"factor": 4.0, "original_max_position_embeddings": 16}
TINY = {
    "dynamic": lambda: tiny(
        "llama", max_position_embeddings=8, rope_parameters=rope("dynamic", factor=4.0), hidden_act="gelu", mlp_bias=True
    ),
    "longrope": lambda: tiny(
        "llama", rope_parameters=longrope(4, factor=8.0, original_max_position_embeddings=8), tie_word_embeddings=True
    ),
    "mistral": lambda: tiny("mistral", sliding_window=4, head_dim=6, attention_dropout=0.1),
    "ministral": lambda: tiny("ministral", sliding_window=4, head_dim=8, layer_types=["full_attention", "sliding_attention"]),
    "qwen2": lambda: tiny("qwen2", use_sliding_window=True, sliding_window=3, max_window_layers=1, rope_parameters=rope("yarn", **YARN)),
    "qwen3": lambda: tiny(
        "qwen3",
        head_dim=12,
        attention_bias=True,
        rope_parameters=rope("yarn", **YARN, truncate=False, beta_fast=2.0, mscale=2.0, mscale_all_dim=0.5),
    ),
    "gemma3": lambda: tiny(
        "gemma3_text",
        head_dim=6,
        sliding_window=4,
        layer_types=["sliding_attention", "full_attention"],
        query_pre_attn_scalar=50,
        final_logit_softcapping=3.0,
        rope_parameters={"full_attention": rope("linear", factor=2.0), "sliding_attention": rope("default", rope_theta=20.0)},
    ),
    "phi3": lambda: tiny(
        "phi3",
        sliding_window=9,
        resid_pdrop=0.1,
        original_max_position_embeddings=8,
        rope_parameters=longrope(3, partial_rotary_factor=0.75),
    ),
}

if __name__ == "__main__":
    decoders.main(TINY)
