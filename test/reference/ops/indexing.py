"""Copies and indexing."""

import torch
import torch.nn.functional as F

from .table import op

op("cat", lambda tensors, dim=0: torch.cat(tensors, dim))
op("stack", lambda tensors, dim=0: torch.stack(tensors, dim))
op("roll", lambda input, shifts, dims: torch.roll(input, shifts, dims))
op("flip", lambda input, dims: torch.flip(input, dims))
op("repeat", lambda input, repeats: input.repeat(repeats))
op("tril", lambda input, diagonal=0: torch.tril(input, diagonal))
op("triu", lambda input, diagonal=0: torch.triu(input, diagonal))
op("pad", lambda input, pad, mode="constant", value=None: F.pad(input, pad, mode, value))
op("index_select", lambda input, dim, index: torch.index_select(input, dim, index))
op("index_add", lambda input, dim, index, source: torch.index_add(input, dim, index, source))
op("gather", lambda input, dim, index: torch.gather(input, dim, index))
op("scatter", lambda input, dim, index, src: torch.scatter(input, dim, index, src))
op("scatter_add", lambda input, dim, index, src: torch.scatter_add(input, dim, index, src))
op("masked_select", lambda input, mask: torch.masked_select(input, mask))
op("nonzero", lambda input: torch.nonzero(input))
op("one_hot", lambda input, num_classes: F.one_hot(input, num_classes))
