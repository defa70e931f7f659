"""Elementwise ops."""

import torch
import torch.nn.functional as F

from .table import binary, dtype_of, op, unary

for _name in ("abs neg sign exp expm1 log log1p log2 sqrt rsqrt reciprocal square sin cos tanh sigmoid erf "
              "floor ceil round isnan isfinite logical_not").split():
    op(_name, unary(getattr(torch, _name)))
for _name in "relu silu logsigmoid".split():
    op(_name, unary(getattr(F, _name)))
for _name in "add sub mul div pow remainder maximum minimum atan2 eq ne lt le gt ge logical_and logical_or".split():
    op(_name, binary(getattr(torch, _name)))
op("gelu", lambda input, approximate="none": F.gelu(input, approximate=approximate))
op("leaky_relu", lambda input, negative_slope=0.01: F.leaky_relu(input, negative_slope))
op("elu", lambda input, alpha=1.0: F.elu(input, alpha))
op("softplus", lambda input, beta=1.0, threshold=20.0: F.softplus(input, beta, threshold))
op("clamp", lambda input, min=None, max=None: torch.clamp(input, min, max))
op("lerp", lambda input, end, weight: torch.lerp(input, end, weight))
op("where", lambda input, condition, other: torch.where(condition, input, other))
op("masked_fill", lambda input, mask, value: input.masked_fill(mask, value))
op("to", lambda input, dtype: input.to(dtype_of(dtype)))
