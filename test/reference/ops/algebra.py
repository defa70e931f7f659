"""Linear algebra."""

import torch

from .table import binary, op, unary

op("matmul", binary(torch.matmul), (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8))
op("einsum", lambda tensors, equation: torch.einsum(equation, *tensors))
op("inv", unary(torch.linalg.inv))
op("det", unary(torch.linalg.det))
op("cholesky", unary(torch.linalg.cholesky))
op("solve", binary(torch.linalg.solve))
