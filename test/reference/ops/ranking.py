"""Running results, order statistics and counts."""

from typing import Any

import torch

from .table import op, reduction


def listed(result: Any) -> Any:
    return result if isinstance(result, torch.Tensor) else tuple(result)


op("cumprod", lambda input, dim: torch.cumprod(input, dim))
op("logcumsumexp", lambda input, dim: torch.logcumsumexp(input, dim))
op("cummax", lambda input, dim: tuple(torch.cummax(input, dim)))
op("cummin", lambda input, dim: tuple(torch.cummin(input, dim)))
op("diff", lambda input, n=1, dim=-1, prepend=None, append=None: torch.diff(input, n, dim, prepend, append))
op("median", lambda input, dim=None, keepdim=False: torch.median(input) if dim is None else tuple(torch.median(input, dim, keepdim)))
op("kthvalue", lambda input, k, dim=-1, keepdim=False: tuple(torch.kthvalue(input, k, dim, keepdim)))
op("quantile", lambda input, q, dim=None, keepdim=False, interpolation="linear":
   torch.quantile(input, q, dim, keepdim, interpolation=interpolation))
op("nansum", reduction(torch.nansum))
op("nanmean", reduction(torch.nanmean))
op("count_nonzero", lambda input, dim=None: torch.count_nonzero(input, dim))
op("unique", lambda input, sorted=True, return_inverse=False, return_counts=False, dim=None:
   listed(torch.unique(input, sorted, return_inverse=return_inverse, return_counts=return_counts, dim=dim)))
op("unique_consecutive", lambda input, return_inverse=False, return_counts=False, dim=None:
   listed(torch.unique_consecutive(input, return_inverse=return_inverse, return_counts=return_counts, dim=dim)))
op("bincount", lambda input, weights=None, minlength=0: torch.bincount(input, weights, minlength), also_in=(torch.int64, torch.uint8))
op("histc", lambda input, bins=100, min=0, max=0: torch.histc(input, bins, min, max))
op("searchsorted", lambda input, values, out_int32=False, right=False, side=None, sorter=None:
   torch.searchsorted(input, values, out_int32=out_int32, right=right, side=side, sorter=sorter))
