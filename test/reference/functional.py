"""What PyTorch's operator tests leave out of pools, resizing, sampling and losses; and the layers built on those."""

from collections.abc import Iterator
from typing import Any

import torch

from recorder import Case
from training import layer_case

IDS = torch.tensor([0, 1, 5, 5, 1, 2])
TRACKED = {"num_features": 3, "affine": True, "track_running_stats": True, "momentum": 0.3}
SIZES = {"input_size": 3, "hidden_size": 4}


def conv(size: list[int], **more: Any) -> dict[str, Any]:
    return {"in_channels": 2, "out_channels": 2, "kernel_size": size, **more}


# As training.LAYERS.
LAYERS: list[tuple[str, dict[str, Any], dict[str, Any]]] = [
    ("Conv1d", conv([3], padding=[2], padding_mode="circular"), {"input": [2, 5]}),
    ("Conv2d", conv([2, 3], padding="same", dilation=[1, 2], padding_mode="reflect"), {"input": [1, 2, 3, 4]}),
    ("Conv3d", conv([2, 3, 1], stride=[2, 1, 1], padding=[1, 0, 1], padding_mode="replicate"), {"input": [1, 2, 3, 3, 2]}),
    ("Conv3d", conv([3, 1, 2], padding=[2, 0, 0], dilation=[2, 1, 1], groups=2), {"input": [2, 2, 3, 1, 3]}),
    ("ConvTranspose1d", conv([3], stride=[2], padding=[1], output_padding=[1]), {"input": [2, 2, 3]}),
    ("ConvTranspose3d", conv([3, 1, 2], stride=[2, 1, 1], padding=[1, 0, 0], output_padding=[1, 0, 0]), {"input": [1, 2, 2, 1, 2]}),
    ("BatchNorm3d", {"num_features": 2}, {"input": [2, 2, 2, 1, 2]}),
    ("InstanceNorm1d", {"num_features": 3}, {"input": [3, 4]}),
    ("InstanceNorm2d", TRACKED, {"input": [2, 3, 2, 2]}),
    ("InstanceNorm3d", {"num_features": 2, "affine": True}, {"input": [2, 2, 2, 1, 2]}),
    ("Bilinear", {"in1_features": 2, "in2_features": 3, "out_features": 2}, {"input1": [3, 2], "input2": [3, 3]}),
    ("RNNCell", {**SIZES, "nonlinearity": "relu"}, {"input": [2, 3], "hx": [2, 4]}),
    ("GRUCell", SIZES, {"input": [3], "hx": [4]}),
    ("LSTMCell", SIZES, {"input": [2, 3], "hx": ([2, 4], [2, 4])}),
    ("LSTMCell", {**SIZES, "bias": False}, {"input": [3]}),
    ("LSTM", {"input_size": 1, "hidden_size": 3, "proj_size": 2, "num_layers": 2, "bidirectional": True},
     {"input": [3, 2, 1], "hx": ([4, 2, 2], [4, 2, 3])}),
]

BAGS = [{"input": IDS.view(2, 3)}, {"input": IDS, "offsets": torch.tensor([0, 2, 2])}]

RESIZINGS: list[dict[str, Any]] = [
    *({"mode": mode, "antialias": True, **how} for mode in ("bilinear", "bicubic", "lanczos")
      for how in ({"size": [3, 8]}, {"scale_factor": [0.45, 0.7]})),
    {"mode": "bilinear", "antialias": True, "align_corners": True, "size": [3, 4]},
    {"mode": "nearest-exact", "scale_factor": [1.3, 0.7]},
    {"mode": "bilinear", "scale_factor": [1.1, 1.5]},
    {"mode": "bicubic", "scale_factor": [1.1, 0.5]},
    {"mode": "area", "size": [3, 4]},
]

LABELS = torch.tensor([[1, 1, 2], [2, 1, 0], [1, 0, 0]])

# An op, its first arguments (a list is a shape to draw), its other ones, and the order of derivatives.
OPS: list[tuple[str, list[Any], dict[str, Any], int]] = [
    *(("interpolate", [[1, 1, 7, 6]], how, 2) for how in RESIZINGS),
    ("fold", [[2, 8, 9]], {"output_size": [4, 3], "kernel_size": 2, "stride": [2, 1], "padding": 1, "dilation": [1, 2]}, 2),
    ("fold", [[4, 2]], {"output_size": [2, 5], "kernel_size": 2, "stride": 2}, 2),
    ("unfold_patches", [[1, 2, 3, 4]], {"kernel_size": [2, 3], "padding": [0, 1], "stride": [1, 2]}, 2),
    *(("affine_grid", [[2, len(size) - 2, len(size) - 1]], {"size": size, "align_corners": aligned}, 2)
      for size in ([2, 1, 3, 2], [2, 1, 2, 3, 2]) for aligned in (False, True)),
    *(("grid_sample", [[1, 2, 3, 4], [1, 2, 3, 2]], {"mode": mode, "padding_mode": edge, "align_corners": edge == "border"}, 2)
      for mode in ("bilinear", "bicubic") for edge in ("zeros", "border", "reflection")),
    ("max_pool3d", [[1, 2, 3, 4, 3]], {"kernel_size": 2, "stride": [1, 2, 1], "return_indices": True}, 2),
    ("adaptive_max_pool2d", [[2, 5, 4]], {"output_size": [3, 2], "return_indices": True}, 2),
    ("avg_pool3d", [[1, 3, 4, 3]], {"kernel_size": 2, "padding": 1, "ceil_mode": True, "count_include_pad": False}, 2),
    ("local_response_norm", [[1, 4, 2]], {"size": 2, "alpha": 0.7}, 2),
    ("cosine_similarity", [[2, 3], [3]], {"eps": 1.5}, 2),
    ("multi_margin_loss", [[3, 4], torch.tensor([3, 0, 0])], {"p": 2, "margin": 0.5, "reduction": "none"}, 1),
    ("multilabel_margin_loss", [[3, 3], torch.tensor([[2, -1, 0], [-1, 1, 1], [0, 1, 0]])], {"reduction": "none"}, 1),
    ("ctc_loss", [[5, 3, 3], LABELS], {"input_lengths": [5, 3, 2], "target_lengths": [3, 2, 0]}, 1),
    ("ctc_loss", [[4, 2, 3], torch.tensor([0, 0, 0, 1])],
     {"input_lengths": [4, 3], "target_lengths": [3, 1], "blank": 2, "zero_infinity": True, "reduction": "none"}, 1),
]


def op_case(n: int, op: str, operands: list[Any], options: dict[str, Any], order: int) -> Case:
    case = Case(f"{op}/{n}")
    refs = [case.randn(spec, requires_grad=True) if isinstance(spec, list) else case.tensor(spec) for spec in operands]
    first = case.run("log_softmax", refs[0], dim=2) if op == "ctc_loss" else refs[0]
    outputs = case.run_all(op, first, *refs[1:], **options)
    case.check(*outputs)
    case.check_gradients(outputs, [ref for ref in refs if case[ref].requires_grad], order)
    return case


def certain_and_wrong() -> Case:
    case = Case("binary_cross_entropy/certain")
    x = case.tensor(torch.tensor([0.0, 1.0, 0.0, 1.0], dtype=torch.float64), requires_grad=True)
    losses = case.run("binary_cross_entropy", x, case.tensor(torch.tensor([1.0, 0.0, 0.0, 1.0], dtype=torch.float64)), reduction="none")
    case.check(losses)
    case.check_gradients([losses], [x])
    case.refuses("logits are no probabilities", "binary_cross_entropy", case.run("neg", x), x)
    return case


def cases(seed: int) -> Iterator[Case]:
    torch.manual_seed(seed)
    yield from (layer_case(n, *layer, "float64") for n, layer in enumerate(LAYERS))
    for mode in ("sum", "mean", "max"):  # PyTorch has no second derivative of these
        config = {"num_embeddings": 6, "embedding_dim": 2, "mode": mode, "padding_idx": 1}
        yield from (layer_case(n, "EmbeddingBag", config, inputs, "float32") for n, inputs in enumerate(BAGS))
    yield from (op_case(n, *op) for n, op in enumerate(OPS))
    yield certain_and_wrong()
