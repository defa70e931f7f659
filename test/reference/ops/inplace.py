"""In place: each changes `input` and has no output."""

from collections.abc import Callable
from typing import Any

import torch

from .table import binary, op, unary


def in_place(name: str, fn: Callable[..., Any]) -> None:
    def run(input: torch.Tensor, **kwargs: Any) -> None:
        # PyTorch 2.14 takes a view for a leaf if its base gained a history since; reading grad_fn refreshes it.
        _ = input.grad_fn
        fn(input, **kwargs)

    run.__wrapped__ = fn  # type: ignore[attr-defined]
    op(name, run)


for _name in "add_ sub_ mul_ div_ copy_".split():
    in_place(_name, binary(getattr(torch.Tensor, _name)))
for _name in "zero_ relu_ tanh_ sigmoid_ exp_".split():
    in_place(_name, unary(getattr(torch.Tensor, _name)))
in_place("fill_", lambda input, value: input.fill_(value))
in_place("clamp_", lambda input, min=None, max=None: input.clamp_(min, max))
in_place("masked_fill_", lambda input, mask, value: input.masked_fill_(mask, value))
in_place("index_add_", lambda input, dim, index, source: input.index_add_(dim, index, source))
