"""Views. reshape, flatten and contiguous copy only when they must."""

import torch

from .table import op

op("view", lambda input, shape: input.view(shape))
op("reshape", lambda input, shape: input.reshape(shape))
op("flatten", lambda input, start_dim=0, end_dim=-1: input.flatten(start_dim, end_dim))
op("permute", lambda input, dims: input.permute(dims))
op("transpose", lambda input, dim0, dim1: input.transpose(dim0, dim1))
op("narrow", lambda input, dim, start, length: input.narrow(dim, start, length))
op("select", lambda input, dim, index: input.select(dim, index))
op("slice", lambda input, dim=0, start=None, end=None, step=1: torch.ops.aten.slice(input, dim, start, end, step))
op("squeeze", lambda input, dim: input.squeeze(dim))
op("unsqueeze", lambda input, dim: input.unsqueeze(dim))
op("expand", lambda input, shape: input.expand(shape))
op("diagonal", lambda input, offset=0, dim1=0, dim2=1: input.diagonal(offset, dim1, dim2))
op("unfold", lambda input, dim, size, step: input.unfold(dim, size, step))
op("as_strided", lambda input, size, stride, storage_offset=None: input.as_strided(size, stride, storage_offset))
op("split", lambda input, sizes, dim=0: input.split(sizes, dim))
op("chunk", lambda input, chunks, dim=0: input.chunk(chunks, dim))
op("unbind", lambda input, dim=0: input.unbind(dim))
op("contiguous", lambda input: input.contiguous())
op("clone", lambda input: input.clone(memory_format=torch.contiguous_format))
op("detach", lambda input: input.detach())
