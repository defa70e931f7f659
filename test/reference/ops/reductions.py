"""Reductions. A null dim means every dimension."""

import torch

from .table import op, reduction

for _name in "sum mean argmax argmin any all".split():
    op(_name, reduction(getattr(torch, _name)))
op("amax", lambda input, dim=None, keepdim=False: torch.amax(input, () if dim is None else dim, keepdim))
op("amin", lambda input, dim=None, keepdim=False: torch.amin(input, () if dim is None else dim, keepdim))
op("prod", lambda input, dim, keepdim=False: torch.prod(input, dim, keepdim))
op("var", lambda input, dim=None, keepdim=False, correction=1: torch.var(input, dim, correction=correction, keepdim=keepdim))
op("std", lambda input, dim=None, keepdim=False, correction=1: torch.std(input, dim, correction=correction, keepdim=keepdim))
op("logsumexp", lambda input, dim, keepdim=False: torch.logsumexp(input, dim, keepdim))
op("vector_norm", lambda input, ord=2, dim=None, keepdim=False: torch.linalg.vector_norm(input, ord, dim, keepdim))
op("max", lambda input, dim, keepdim=False: tuple(torch.max(input, dim, keepdim)))
op("min", lambda input, dim, keepdim=False: tuple(torch.min(input, dim, keepdim)))
op("cumsum", lambda input, dim: torch.cumsum(input, dim))
op("sort", lambda input, dim=-1, descending=False: tuple(torch.sort(input, dim=dim, descending=descending, stable=True)))
op("topk", lambda input, k, dim=-1, largest=True: tuple(torch.topk(input, k, dim, largest)))
op("softmax", lambda input, dim: torch.softmax(input, dim))
op("log_softmax", lambda input, dim: torch.log_softmax(input, dim))
