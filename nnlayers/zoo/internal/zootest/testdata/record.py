"""Tiny models that test the harness itself: transposed and tied weights, a pooler, and timm's buffers."""

import torch
import transformers
import zootest
from zootest import Model, Tensors

TINY = {
    "gpt2": lambda: transformers.GPT2LMHeadModel(
        transformers.GPT2Config(vocab_size=30, n_embd=8, n_head=2, n_layer=1, n_positions=20, bos_token_id=0, eos_token_id=0)
    ),
    "bert": lambda: transformers.BertModel(
        transformers.BertConfig(
            vocab_size=30, hidden_size=8, intermediate_size=12, num_hidden_layers=1, num_attention_heads=2, max_position_embeddings=8
        )
    ),
    "resnet": lambda: zootest.timm_model("resnet18", 3, layers=[1, 1, 1, 1], channels=[1, 2, 4, 8], in_chans=1),
}


def inputs(model: Model) -> Tensors:
    if hasattr(model, "config"):
        return {"ids": torch.randint(1, model.config.vocab_size, (1, 6))}
    return {"images": torch.randn(1, 1, 20, 24)}


def run(model: Model, x: Tensors) -> Tensors:
    if "images" in x:
        return {"logits": model(x["images"])}
    output = model(x["ids"])
    if model.can_generate():
        return {"logits": output.logits, "greedy": zootest.greedy(model, 10, input_ids=x["ids"])}
    return {"states": output.last_hidden_state, "pooled": output.pooler_output}


zootest.main(TINY, inputs, run)
