"""Layers."""

from typing import Any

import torch

from .table import dtype_of, op, quietly


def make_layer(kind: str, config: dict[str, Any], dtype: str, state: dict[str, torch.Tensor]) -> torch.nn.Module:
    layer = getattr(torch.nn, kind)(**config).to(dtype_of(dtype))
    layer.load_state_dict(state)
    return layer


def flat(result: Any) -> tuple[torch.Tensor, ...]:
    if isinstance(result, torch.Tensor):
        return (result,)
    return tuple(t for part in result if part is not None for t in flat(part))


op("layer", make_layer)
op("set_training", lambda layer, training: quietly(lambda: layer.train(training)))
op("call", lambda layer, inputs: flat(layer(**inputs)))
op("parameter_of", lambda layer, name: layer.get_parameter(name))
op("state_of", lambda layer, name: layer.state_dict()[name].clone())
