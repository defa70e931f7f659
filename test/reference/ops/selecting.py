"""Indexing by tensors, and writing through indices. In a list of indices, null is a whole dimension."""

from typing import Any

import torch

from .inplace import in_place
from .table import op

Indices = list[torch.Tensor | None]


def subscripts(indices: Indices) -> tuple[Any, ...]:
    return tuple(slice(None) if index is None else index for index in indices)


def repeat_interleave(input: torch.Tensor, repeats: Any, dim: int | None = None, output_size: int | None = None) -> torch.Tensor:
    return torch.repeat_interleave(input, repeats, dim, output_size=output_size)


def meshgrid(input: Any, *others: torch.Tensor, indexing: str = "ij") -> tuple[torch.Tensor, ...]:
    return tuple(torch.meshgrid(*(input if isinstance(input, list) else [input]), *others, indexing=indexing))


op("index", lambda input, indices: input[subscripts(indices)])
op("index_put", lambda input, indices, values, accumulate=False: torch.ops.aten.index_put(input, indices, values, accumulate))
in_place("index_put_", lambda input, indices, values, accumulate=False: torch.ops.aten.index_put_(input, indices, values, accumulate))
op("index_copy", lambda input, dim, index, source: torch.index_copy(input, dim, index, source))
op("index_fill", lambda input, dim, index, value: torch.index_fill(input, dim, index, value))
op("masked_scatter", lambda input, mask, source: torch.masked_scatter(input, mask, source))
op("scatter_reduce", lambda input, dim, index, src, reduce, include_self=True:
   torch.scatter_reduce(input, dim, index, src, reduce, include_self=include_self))
op("take_along_dim", lambda input, indices, dim=None: torch.take_along_dim(input, indices, dim))
op("repeat_interleave", repeat_interleave)
op("meshgrid", lambda input, second=None, third=None, fourth=None, indexing="ij":
   meshgrid(input, *(t for t in (second, third, fourth) if t is not None), indexing=indexing))
