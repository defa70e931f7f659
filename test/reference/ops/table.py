"""The table that each family of ops enters itself in."""

from collections.abc import Callable
from typing import Any

import torch

OPS: dict[str, Callable[..., Any]] = {}
COMPLEX = (torch.complex64, torch.complex128)
ALSO_IN: dict[str, tuple[torch.dtype, ...]] = {}


def op(name: str, fn: Callable[..., Any], also_in: tuple[torch.dtype, ...] = ()) -> None:
    """Defines an op. suite.py records it in float32, float64 and `also_in`."""
    OPS[name], ALSO_IN[name] = fn, also_in


def unary(fn: Callable[..., Any]) -> Callable[..., Any]:
    return lambda input: fn(input)


def binary(fn: Callable[..., Any]) -> Callable[..., Any]:
    return lambda input, other: fn(input, other)


def reduction(fn: Callable[..., Any]) -> Callable[..., Any]:
    return lambda input, dim=None, keepdim=False: fn(input, dim=dim, keepdim=keepdim)


def dtype_of(name: str) -> torch.dtype:
    return getattr(torch, name)


def quietly(fn: Callable[..., Any]) -> None:
    fn()
