"""What the record.py of every decoder shares. decoders.go is its twin."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
import transformers
import zootest
from zootest import Model, Tensors

CONFIGS = json.loads(Path(__file__).with_suffix(".json").read_text())
TEXT = "The old lighthouse keeper climbed the stairs every night because he knew that"


def inputs(model: Model) -> Tensors:
    """Returns two prompts, of which one is padded on the left, and how many of the settings to try."""
    if model.config.vocab_size > 40:
        ids = transformers.AutoTokenizer.from_pretrained(model.name_or_path)([TEXT, TEXT], return_tensors="pt").input_ids[:, :12]
        configs = 2
    else:
        ids, configs = torch.randint(4, 40, (2, 12)), len(CONFIGS)
        ids[0, 5] = 3  # the padding token, as text
    mask = torch.ones_like(ids)
    mask[1, :7] = 0
    return {"ids": ids, "mask": mask, "configs": torch.tensor(configs)}


def continued(model: Model, prompt: torch.Tensor, config: transformers.GenerationConfig) -> torch.Tensor:
    model(prompt[None, :1])  # a dynamic rope remembers the longest text until it sees a short one
    # When Phi-3 passes its original context, transformers 5.17 drops the cache but does not read the text again.
    config.use_cache = model.config.model_type != "phi3"
    model.generation_config = config
    written = model.generate(prompt[None], attention_mask=torch.ones_like(prompt[None]))[0, len(prompt) :]
    model.generation_config = transformers.GenerationConfig()
    return torch.nn.functional.pad(written, (0, 12 - len(written)), value=-1)


def run(model: Model, given: Tensors) -> Tensors:
    ids, mask = given["ids"], given["mask"]
    logits = model(ids, attention_mask=mask, position_ids=(mask.cumsum(1) - 1).clamp(min=0), use_cache=False).logits
    prompts = [row[present.bool()] for row, present in zip(ids, mask, strict=True)]
    configs = [transformers.GenerationConfig(**config) for config in CONFIGS[: int(given["configs"])]]
    written = [torch.stack([continued(model, prompt, config) for prompt in prompts]) for config in configs]
    return {"logits": logits[mask.bool()], "written": torch.stack(written)}


def main(tiny: Mapping[str, Callable[[], Model]]) -> None:
    zootest.main(tiny, inputs, run)
