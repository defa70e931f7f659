"""Fine-tuning of imported models, beside PyTorch's. TestONNXTuningWithPython calls it.

`export FOLDER` writes models, each with an input and its output after one step of SGD. The exporter on torch.export is
used too if onnxscript is installed. `check FOLDER` has ONNX Runtime run the files that Strut tuned.
"""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

RATE = 0.01


def export(root: Path) -> None:
    import torch
    import transformers
    from torch import nn

    class Net(nn.Module):
        """It has a scalar weight, a layer that is called twice, and norms whose weights start equal."""

        def __init__(self) -> None:
            super().__init__()
            self.image = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.BatchNorm2d(8), nn.GroupNorm(2, 8))
            self.first, self.second = nn.LayerNorm(8), nn.LayerNorm(8)
            self.twice, self.gain = nn.Linear(8, 8), nn.Parameter(torch.tensor(1.3))

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            h = self.twice(self.first(self.image(x).flatten(2).transpose(1, 2)))
            return self.second(self.twice(nn.functional.gelu(h))) * self.gain * 0.7

    class Text(nn.Module):
        def __init__(self, model: nn.Module) -> None:
            super().__init__()
            self.model = model

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return self.model(x, attention_mask=(x > 1).long(), use_cache=False)[0]

    torch.manual_seed(0)
    ids = torch.randint(2, 50, (2, 6))
    ids[1, 4:] = 1
    sizes: dict[str, Any] = {"vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4, "intermediate_size": 64}
    bert = transformers.BertModel(transformers.BertConfig(**sizes), add_pooling_layer=False)
    llama = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, num_key_value_heads=2, tie_word_embeddings=True))
    exporters = [False, True] if importlib.util.find_spec("onnxscript") else [False]
    for name, model, x in [("net", Net(), torch.randn(2, 3, 5, 5)), ("bert", Text(bert), ids), ("llama", Text(llama), ids)]:
        model.eval()
        folders = [root / f"{name}-{'dynamo' if dynamo else 'script'}" for dynamo in exporters]
        for folder, dynamo in zip(folders, exporters, strict=True):
            folder.mkdir()
            # For a fixed length the exporter would look up BERT's token types in advance, and so untie their rows.
            shapes = ({0: "batch", 1: "length"},) if dynamo and name == "bert" else None
            torch.onnx.export(model, (x,), folder / "model.onnx", input_names=["x"], dynamo=dynamo, dynamic_shapes=shapes, verbose=False)
        model(x).sin().sum().backward()
        torch.optim.SGD(model.parameters(), RATE).step()
        for folder in folders:
            np.savez(folder / "step.npz", x=x.numpy(), after=model(x).detach().numpy())


def check(root: Path) -> None:
    for folder in root.iterdir():
        onnx.checker.check_model(folder / "tuned.onnx", full_check=True)
        step = np.load(folder / "step.npz")
        got = onnxruntime.InferenceSession(folder / "tuned.onnx").run(None, {"x": step["x"]})[0]
        np.testing.assert_allclose(got, step["after"], rtol=1e-4, atol=1e-4, err_msg=folder.name)


if __name__ == "__main__":
    {"export": export, "check": check}[sys.argv[1]](Path(sys.argv[2]))
