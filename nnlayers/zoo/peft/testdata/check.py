"""Checks folders that Strut saved: python check.py FOLDER...

Each has a probe.safetensors with a model's inputs and the logits that Strut computed. An adapter is
loaded both by PEFT and by transformers.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import PeftModel
from safetensors.torch import load_file

for folder in map(Path, sys.argv[1:]):
    inputs = load_file(folder / "probe.safetensors")
    logits = inputs.pop("logits")
    settings: dict[str, Any] = {"dtype": torch.float32}
    auto: Any = transformers.AutoModelForCausalLM
    if "pixel_values" in inputs:
        auto = transformers.AutoModelForImageClassification
        transformers.AutoImageProcessor.from_pretrained(folder)
    elif logits.dim() == 2:
        auto, settings["num_labels"] = transformers.AutoModelForSequenceClassification, logits.size(1)
    if (folder / "tokenizer_config.json").exists():
        transformers.AutoTokenizer.from_pretrained(folder)

    models = {"transformers": auto.from_pretrained(folder, **settings)}
    if (path := folder / "adapter_config.json").exists():
        config = json.loads(path.read_text())
        if config["modules_to_save"]:  # transformers draws those afresh, in PEFT's own files too
            del models["transformers"]
        base = auto.from_pretrained(config["base_model_name_or_path"], **settings)
        models["PEFT"] = PeftModel.from_pretrained(base, folder)
    for library, model in models.items():
        with torch.no_grad():
            error = float((model.eval()(**inputs).logits - logits).abs().max())
        print(f"{folder.name}: {library} differs by {error:.1e}")
        if not error < 1e-3:
            sys.exit(1)
