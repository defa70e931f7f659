"""Records T5 and BART. See zootest.py for the commands."""

from typing import Any

import torch
import transformers
import zootest
from zootest import Model, Tensors


def t5(**settings: Any) -> Model:
    sizes: dict[str, Any] = {
        "vocab_size": 40,
        "d_model": 8,
        "d_ff": 12,
        "d_kv": 3,
        "num_heads": 2,
        "num_layers": 2,
        "decoder_start_token_id": 0,
    }
    model = transformers.T5ForConditionalGeneration(transformers.T5Config(**sizes | settings))
    if "tie_word_embeddings" in settings:
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    model.generation_config.update(num_beams=3, max_length=12, repetition_penalty=1.5)
    return model


def bart(kind: Any = transformers.BartForConditionalGeneration, **settings: Any) -> Model:
    encoder: dict[str, Any] = {"encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 12}
    decoder: dict[str, Any] = {"decoder_layers": 2, "decoder_attention_heads": 4, "decoder_ffn_dim": 6}
    model = kind(transformers.BartConfig(vocab_size=40, d_model=8, max_position_embeddings=72, **encoder, **decoder, **settings))
    if model.can_generate():
        search = {"num_beams": 4, "length_penalty": 2.0, "early_stopping": True}
        model.generation_config.update(min_length=4, max_length=16, no_repeat_ngram_size=2, forced_bos_token_id=0, **search)
    return model


def inputs(model: Model) -> Tensors:
    config = model.config
    ids, labels = torch.randint(3, 40, (3, 70)), torch.randint(3, 40, (3, 20))
    for row, length in enumerate([9, 70, 4]):
        ids[row, 2], ids[row, length - 1], ids[row, length:] = config.eos_token_id, config.eos_token_id, config.pad_token_id
    labels[0, 5:], labels[1, 2] = -100, -100
    return {"ids": ids, "mask": (ids != config.pad_token_id).long(), "labels": labels}


def run(model: Model, given: Tensors) -> Tensors:
    source = {"input_ids": given["ids"], "attention_mask": given["mask"]}
    if not model.can_generate():
        return {"logits": model(**source).logits}
    result = model(**source, labels=given["labels"])
    outputs = {"logits": result.logits, "loss": result.loss}
    for name, settings in {"greedy": {"num_beams": 1}, "beams": {}}.items():
        for row, ids in enumerate(model.generate(**source, **settings, max_new_tokens=12, min_length=4)[:, 1:].tolist()):
            end = model.config.eos_token_id
            outputs[f"{name}{row}"] = torch.tensor(ids[: ids.index(end) + 1] if end in ids else ids)
    return outputs


TINY = {
    "text-t5": t5,
    "text-flan": lambda: t5(
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        num_decoder_layers=1,
        relative_attention_num_buckets=10,
        relative_attention_max_distance=18,
    ),
    "text-bart": bart,
    "text-bart-untied": lambda: bart(tie_word_embeddings=False, scale_embedding=True, activation_function="relu"),
    "classifier-bart": lambda: bart(transformers.BartForSequenceClassification),
}

if __name__ == "__main__":
    zootest.main(TINY, inputs, run)
