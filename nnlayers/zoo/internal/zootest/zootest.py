"""Records what transformers and timm compute, for the Go package in this folder to compare with.

A model's package has a script, testdata/record.py, that calls main. Run it in the package's folder:

PYTHONPATH=../internal/zootest python testdata/record.py tiny [NAME...]        makes and records testdata/NAME
PYTHONPATH=../internal/zootest python testdata/record.py outputs OUT MODEL...  records folders or hub names in OUT/0, OUT/1, ...
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch

# isort: split
# With timm before torch, conda-forge's MKL fails to load.
import timm
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file

Model = Any  # of transformers, timm or sentence-transformers, which share no useful type
Tensors = dict[str, torch.Tensor]

PROBES = 3


def load_model(name: str, kind: Any = None) -> Model:
    """Loads a folder or a hub name in float32, as the class kind or else the one that config.json names."""
    local = Path(name).is_dir()
    config = json.loads((Path(name, "config.json") if local else Path(hf_hub_download(name, "config.json"))).read_text())
    if "model_type" not in config:
        return timm.create_model(("local-dir:" if local else "hf-hub:") + name, pretrained=True)
    kind = kind or getattr(transformers, config["architectures"][0])
    model, report = kind.from_pretrained(name, dtype=torch.float32, output_loading_info=True)
    if not local:
        del report["unexpected_keys"]  # published files often hold the heads of pretraining
    assert not any(report.values()), report
    return model


def save_model(model: Model, folder: Path) -> None:
    if hasattr(model, "save_pretrained"):
        model.save_pretrained(str(folder))
    else:
        timm.models._hub.save_for_hf(model, str(folder), model_args=getattr(model, "model_args", None), safe_serialization=True)


def timm_model(name: str, num_classes: int, **arguments: Any) -> Model:
    """Makes a timm model that is saved with its arguments."""
    model: Any = timm.create_model(name, num_classes=num_classes, **arguments)
    model.model_args = arguments
    return model


def greedy(model: Model, count: int, **inputs: torch.Tensor) -> torch.Tensor:
    """Returns the next count ids, [batch, count], with no end token and none of the folder's generation settings."""
    model.generation_config = transformers.GenerationConfig(decoder_start_token_id=model.generation_config.decoder_start_token_id)
    if "input_ids" in inputs:
        inputs.setdefault("attention_mask", torch.ones_like(inputs["input_ids"]))
    return model.generate(**inputs, do_sample=False, max_new_tokens=count, eos_token_id=None)[:, -count:]


@torch.no_grad()
def scramble(model: Model) -> None:
    """Gives every tensor, norms and biases too, values that matter to the output."""
    for key, t in model.state_dict().items():
        if not t.is_floating_point():
            continue
        if t.dim() > 1:
            t.normal_(0, 1.5 / t[0].numel() ** 0.5)
        elif key.endswith(("weight", "running_var", "lambda1")):
            t.uniform_(0.5, 1.5)
        else:
            t.normal_(0, 0.1)


def project(t: torch.Tensor, number: int) -> torch.Tensor:
    """Returns the dot product of t with fixed noise, which the Go side makes too."""
    place = torch.arange(t.numel())
    noise = ((place * (place + number) + number) % 1009).double().cos()
    return (t.flatten() * noise.to(t.dtype)).sum()


def gradients(model: Model, outputs: Tensors) -> Tensors:
    """Returns the norm and a few projections of each gradient, by the keys and in the layouts of a saved folder. Spoils the model."""
    losses = [project(t, 0) for t in outputs.values() if t.requires_grad]
    torch.stack(losses).sum().backward()
    with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
        for t in model.state_dict().values():
            if t.is_floating_point():
                t.fill_(torch.nan)  # marks what is not trained
        for p in model.parameters():
            if p.requires_grad:
                p.copy_(torch.zeros_like(p) if p.grad is None else p.grad)
        save_model(model, Path(folder))
        return {
            (file.parent.relative_to(folder) / key).as_posix(): torch.stack([t.norm(), *(project(t, 1 + i) for i in range(PROBES))])
            for file in sorted(Path(folder).rglob("*.safetensors"))
            for key, t in load_file(file).items()
            if t.is_floating_point() and not t.isnan().all()
        }


def main(
    tiny: Mapping[str, Callable[[], Model]],
    inputs: Callable[[Model], Tensors],
    run: Callable[[Model, Tensors], Tensors],
    load: Callable[[str], Model] = load_model,
    save: Callable[[Model, Path], None] = save_model,
) -> None:
    """Follows the command line.

    tiny makes each small model, whose weights are then scrambled and saved in 16 bits by save. inputs may draw at random,
    and run returns the named outputs. Both get the model as load returns it, in eval mode.
    """

    def record(name: str, out: Path, with_gradients: bool) -> None:
        model = load(name).eval()
        torch.manual_seed(0)
        given = inputs(model)
        with torch.set_grad_enabled(with_gradients):
            outputs = run(model, given)
        tensors = {f"input.{key}": t for key, t in given.items()} | {f"output.{key}": t for key, t in outputs.items()}
        tensors = {key: t.detach().clone(memory_format=torch.contiguous_format) for key, t in tensors.items()}
        summaries = gradients(model, outputs) if with_gradients else {}
        if summaries:
            tensors["gradients"] = torch.stack(list(summaries.values()))
        out.mkdir(parents=True, exist_ok=True)
        save_file(tensors, out / "expected.safetensors", {"gradients": " ".join(summaries)})

    command, *arguments = sys.argv[1:]
    if command == "tiny":
        for name in arguments or tiny:
            folder = Path(sys.argv[0]).parent / name
            torch.manual_seed(0)
            model = tiny[name]()
            scramble(model)
            shutil.rmtree(folder, ignore_errors=True)
            save(model.half(), folder)
            record(str(folder), folder, with_gradients=True)
    else:
        for index, name in enumerate(arguments[1:]):
            record(name, Path(arguments[0], str(index)), with_gradients=False)
