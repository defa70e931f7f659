"""What the recording scripts of the text encoders and their heads share."""

from typing import Any

import torch
import transformers
from zootest import Model, Tensors

TEXTS = [
    ("Who wrote to Ángela in Berlin?", "Tom Müller of Siemens wrote to her on Monday, and she answered at once. " * 4),
    ("My card was declined", "为什么?"),
]


def tiny(name: str, **settings: Any) -> Model:
    """Makes a tiny model of the class with that name."""
    kind = getattr(transformers, name)
    hidden = {"hidden_dim": 6} if name.startswith("Distil") else {"intermediate_size": 6}
    sizes = {"vocab_size": 20, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 12}
    if name.startswith("Modern"):
        sizes |= {"pad_token_id": 3, "bos_token_id": 1, "cls_token_id": 1, "eos_token_id": 2, "sep_token_id": 2}
    return kind(kind.config_class(**(hidden | sizes | settings)))


def inputs(model: Model) -> Tensors:
    """Returns a padded batch: texts for a published model, and for a tiny one ids that fill most of its context."""
    config = model.config
    if config.vocab_size > 1000:
        tokenizer = transformers.AutoTokenizer.from_pretrained(config.name_or_path)
        batch = tokenizer(*map(list, zip(*TEXTS, strict=True)), padding=True, return_tensors="pt")
        ids, mask, types = batch["input_ids"], batch["attention_mask"], batch.get("token_type_ids")
    else:
        length = config.max_position_embeddings - 4
        mask = (torch.arange(length) < torch.tensor([[length], [5]])).long()
        ids = torch.randint(0, config.vocab_size, mask.shape).masked_fill(mask == 0, config.pad_token_id)
        types = torch.randint(0, getattr(config, "type_vocab_size", 1), mask.shape)
    return {"ids": ids, "mask": mask, "types": torch.zeros_like(ids) if types is None else types}


def call(model: Model, x: Tensors, **more: torch.Tensor) -> Any:
    if hasattr(model.config, "type_vocab_size"):
        more["token_type_ids"] = x["types"]
    return model(input_ids=x["ids"], attention_mask=x["mask"], **more)


def unpadded(t: torch.Tensor, x: Tensors) -> torch.Tensor:
    """Keeps the tokens that are not padding."""
    return t[x["mask"].bool()]


def states(model: Model, x: Tensors) -> Tensors:
    return {"states": unpadded(call(model, x).last_hidden_state, x)}
