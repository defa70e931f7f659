"""Records tiny GPT-2 models. zootest.py says how to run it."""

from typing import Any

import decoders
import transformers
from zootest import Model


def tiny(**settings: Any) -> Model:
    sizes: dict[str, Any] = {
        "vocab_size": 40,
        "n_embd": 8,
        "n_inner": 12,
        "n_layer": 2,
        "n_head": 2,
        "n_positions": 24,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes | settings))


TINY = {
    "plain": tiny,
    "untied": lambda: tiny(
        tie_word_embeddings=False, activation_function="relu", scale_attn_weights=False, scale_attn_by_inverse_layer_idx=True
    ),
}

if __name__ == "__main__":
    decoders.main(TINY)
