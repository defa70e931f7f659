"""Complex numbers, and the other families' ops that take them."""

import torch

from . import algebra, elementwise, indexing, reductions, views  # noqa: F401 (they fill ALSO_IN first)
from .table import ALSO_IN, COMPLEX, binary, op, unary

for _name in "real imag angle conj view_as_real".split():
    op(_name, unary(getattr(torch, _name)), COMPLEX)
op("view_as_complex", unary(torch.view_as_complex))
op("complex", binary(torch.complex))
op("polar", binary(torch.polar))

for _name in ("abs neg exp log sqrt rsqrt reciprocal square isnan isfinite add sub mul div pow eq ne where "
              "sum mean prod var std cumsum vector_norm matmul einsum cat gather scatter_add flip diagonal").split():
    ALSO_IN[_name] += COMPLEX
