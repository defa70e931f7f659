"""Tiny ModernBERT models."""

import encoders
import zootest
from encoders import tiny

ROPES = {
    "full_attention": {"rope_type": "linear", "factor": 2.0, "rope_theta": 50.0},
    "sliding_attention": {"rope_type": "default", "rope_theta": 7.0},
}

TINY = {
    # Longer than one span of local attention.
    "long": lambda: tiny(
        "ModernBertModel", num_hidden_layers=2, local_attention=5, max_position_embeddings=140, hidden_size=4, num_attention_heads=1
    ),
    "biased": lambda: tiny(
        "ModernBertModel",
        num_hidden_layers=2,
        layer_types=["sliding_attention", "full_attention"],
        local_attention=4,
        rope_parameters=ROPES,
        hidden_activation="silu",
        norm_eps=0.01,
        norm_bias=True,
        attention_bias=True,
        mlp_bias=True,
    ),
}

zootest.main(TINY, encoders.inputs, encoders.states)
