"""Records the models of images. zootest.py says how to run it."""

from collections.abc import Callable
from typing import Any

import torch
import transformers
import zootest
from zootest import Model, Tensors

LABELS = {"id2label": {0: "cat", 1: "dog", 2: "émeu"}}
TRANSFORMER = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 12, "patch_size": 4}


def tiny(name: str, **settings: Any) -> Callable[[], Model]:
    kind = getattr(transformers, name)
    return lambda: kind(kind.config_class(**settings))


TINY = {
    "vit": tiny("ViTModel", **TRANSFORMER, intermediate_size=12, pooler_output_size=5, pooler_act="relu", head_dim=6),
    "vit-classifier": tiny(
        "ViTForImageClassification", **TRANSFORMER, **LABELS, intermediate_size=12, qkv_bias=False, hidden_act="quick_gelu", num_channels=1
    ),
    "dinov2": tiny("Dinov2Model", **TRANSFORMER, mlp_ratio=2, drop_path_rate=0.5),
    "dinov2-swiglu": tiny("Dinov2ForImageClassification", **TRANSFORMER, **LABELS, use_swiglu_ffn=True, use_mask_token=False),
    "resnet": tiny(
        "ResNetModel",
        embedding_size=4,
        hidden_sizes=[4, 6],
        depths=[2, 1],
        layer_type="basic",
        hidden_act="gelu",
        downsample_in_first_stage=True,
    ),
    "resnet-classifier": tiny(
        "ResNetForImageClassification",
        **LABELS,
        embedding_size=4,
        hidden_sizes=[8, 18, 16],
        depths=[1, 2, 1],
        downsample_in_bottleneck=True,
    ),
}


def inputs(model: Model) -> Tensors:
    config = getattr(model, "config", None)
    channels = getattr(config, "num_channels", 3)
    is_tiny = sum(p.numel() for p in model.parameters()) < 100_000
    own, other = ((12, 12), (9, 21)) if is_tiny else ((224, 224), (100, 150))
    return {"own": torch.randn(2 if is_tiny else 1, channels, *own).half(), "other": torch.randn(1, channels, *other).half()}


def run(model: Model, given: Tensors) -> Tensors:
    outputs = {}
    for size, pixels in given.items():
        resize = {"interpolate_pos_encoding": True} if type(model).__name__.startswith("ViT") else {}
        out = model(pixels.float(), **resize)
        if isinstance(out, torch.Tensor):  # timm
            outputs[f"{size}.logits"] = out
            outputs[f"{size}.embedding"] = model.forward_head(model.forward_features(pixels.float()), pre_logits=True)
        elif "logits" in out:
            outputs[f"{size}.logits"] = out.logits
        else:
            outputs[f"{size}.features"] = out.last_hidden_state
            outputs[f"{size}.embedding"] = out.pooler_output.flatten(1)
    return outputs


zootest.main(TINY, inputs, run)
