"""New tensors. The two sides draw different numbers, so only the benchmark runs the random ones."""

import torch
import torch.nn.functional as F

from .table import dtype_of, op

op("filled", lambda size, value, dtype: torch.full(size, value, dtype=dtype_of(dtype)))
op("draw_uniform", lambda size, dtype: torch.rand(size, dtype=dtype_of(dtype)))
op("draw_normal", lambda size, dtype: torch.randn(size, dtype=dtype_of(dtype)))
op("draw_integers", lambda high, size: torch.randint(high, size))
op("draw_permutation", lambda n: torch.randperm(n))
op("draw_dropout", lambda input, p: F.dropout(input, p))
