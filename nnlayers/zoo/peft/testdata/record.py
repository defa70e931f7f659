"""Records tiny adapters with PEFT, and their logits. Run it in the package's folder."""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification

CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "transposed": ("gpt2", {"target_modules": ["c_attn", "c_fc"], "modules_to_save": ["c_proj"],
                            "fan_in_fan_out": True, "lora_dropout": 0.5}),
    "patterns": ("llama", {"target_modules": "all-linear", "use_rslora": True,
                           "rank_pattern": {"q_proj": 3, r"layers\.1\.mlp\..*": 1},
                           "alpha_pattern": {"v_proj": 7}}),
    "embedding": ("gpt2", {"target_modules": ["wte", "wpe"]}),
    "head": ("llama", {"target_modules": ["lm_head", "o_proj"], "modules_to_save": ["norm"]}),
    "classifier": ("bert", {"target_modules": ["query", "value"], "bias": "lora_only"}),
}


def load(base: str) -> Any:
    path = f"../pretrained/testdata/{base}"
    if base == "bert":
        return AutoModelForSequenceClassification.from_pretrained(path, num_labels=3, dtype=torch.float32)
    return AutoModelForCausalLM.from_pretrained(path, dtype=torch.float32)


for name, (base, settings) in CASES.items():
    torch.manual_seed(0)
    task = "SEQ_CLS" if base == "bert" else "CAUSAL_LM"
    model = get_peft_model(load(base), LoraConfig(r=2, lora_alpha=5, task_type=task, **settings))
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data += 0.1 * torch.randn_like(parameter)
    folder = Path("testdata", name)
    model.save_pretrained(str(folder), save_embedding_layers=name == "embedding")
    (folder / "README.md").unlink()
    ids = torch.tensor([[5, 9, 7]])
    with torch.no_grad():
        logits = PeftModel.from_pretrained(load(base), folder).eval()(input_ids=ids).logits
    save_file({"input_ids": ids, "logits": logits}, folder / "probe.safetensors")
