"""Elementwise ops."""

import torch
import torch.nn.functional as F

from .table import binary, dtype_of, op, unary

_BITS = (torch.int64, torch.int32, torch.uint8, torch.bool)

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

for _name in "acos acosh asin asinh atan atanh cosh sinh tan erfc erfinv exp2 log10 lgamma digamma trunc isinf".split():
    op(_name, unary(getattr(torch, _name)))
for _name in "logaddexp xlogy copysign hypot".split():
    op(_name, binary(getattr(torch, _name)))
for _name in "fmod floor_divide logical_xor".split():
    op(_name, binary(getattr(torch, _name)), also_in=(torch.int64,))
for _name in "and or xor left_shift right_shift".split():
    op(f"bitwise_{_name}", binary(getattr(torch, f"bitwise_{_name}")), also_in=_BITS)
op("bitwise_not", unary(torch.bitwise_not), also_in=_BITS)
for _name in "hardswish hardsigmoid selu softsign mish".split():
    op(_name, unary(getattr(F, _name)))
op("hardtanh", lambda input, min_val=-1.0, max_val=1.0: F.hardtanh(input, min_val, max_val))
op("celu", lambda input, alpha=1.0: F.celu(input, alpha))
op("glu", lambda input, dim=-1: F.glu(input, dim))
op("logit", lambda input, eps=None: torch.logit(input, eps))
op("nan_to_num", lambda input, nan=0.0, posinf=None, neginf=None: torch.nan_to_num(input, nan, posinf, neginf))
op("isclose", lambda input, other, rtol=1e-5, atol=1e-8, equal_nan=False: torch.isclose(input, other, rtol, atol, equal_nan))
