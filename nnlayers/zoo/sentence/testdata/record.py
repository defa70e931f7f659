"""Tiny models of sentence-transformers."""

import tempfile
from pathlib import Path
from typing import Any

import encoders
import torch
import transformers
import zootest
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Normalize, Pooling, Transformer
from zootest import Model, Tensors

EVERY_MODE = ("lasttoken", "cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean")


def add_tokenizer(folder: str) -> None:
    """sentence-transformers loads no folder without one."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(folder)


def tiny(kind: str, modules: list[torch.nn.Module], **settings: Any) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        encoders.tiny(kind).save_pretrained(folder)
        add_tokenizer(folder)
        return SentenceTransformer(modules=[Transformer(folder, max_seq_length=9), *modules], **settings)


TINY = {
    "dense": lambda: tiny(
        "DistilBertModel",
        [Pooling(8, "mean"), Dense(8, 6, use_residual=True), Dense(6, 5, bias=False, activation_function=None), Normalize()],
        truncate_dim=4,
    ),
    "poolings": lambda: tiny(
        "ModernBertModel", [Pooling(8, EVERY_MODE, include_prompt=False)], prompts={"query": "q: "}, default_prompt_name="query"
    ),
}


def load(name: str) -> Model:
    if Path(name).is_dir() and not Path(name, "tokenizer.json").exists():
        add_tokenizer(name)
    return SentenceTransformer(name, device="cpu", model_kwargs={"dtype": torch.float32})


def run(model: Model, x: Tensors) -> Tensors:
    features = {"input_ids": x["ids"], "attention_mask": x["mask"], "prompt_length": 2}
    if hasattr(model[0].model.config, "type_vocab_size"):
        features["token_type_ids"] = x["types"]
    return {"vectors": model(features)["sentence_embedding"][:, : model.truncate_dim], "length": torch.tensor(model.max_seq_length)}


zootest.main(
    TINY, lambda model: encoders.inputs(model[0].model), run, load, lambda model, folder: model.save(str(folder), create_model_card=False)
)
