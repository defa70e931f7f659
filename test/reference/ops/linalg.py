"""Factorizations and the less common products."""

import torch

from .table import COMPLEX, binary, op, unary


def _svd(input: torch.Tensor, full_matrices: bool = True) -> tuple[torch.Tensor, ...]:
    """Gives what does not depend on the signs of the vectors, nor on those that fill up a square."""
    u, s, vh = torch.linalg.svd(input, full_matrices)
    u, vh = u[..., : s.shape[-1]], vh[..., : s.shape[-1], :]
    return u.abs(), s, vh.abs(), u @ vh


def _eigh(input: torch.Tensor, UPLO: str = "L") -> tuple[torch.Tensor, ...]:
    values, vectors = torch.linalg.eigh(input, UPLO)
    return values, vectors.abs()


def _pinv(input: torch.Tensor, other: torch.Tensor | None = None, rtol: float | None = None, hermitian: bool = False) -> torch.Tensor:
    """With `other` the matrix is a product, whose rank stays the same when the factors change."""
    if hermitian:
        input = input.tril() + input.tril(-1).mT
    return torch.linalg.pinv(input if other is None else input @ other.mT, rtol=rtol, hermitian=hermitian)


op("svd", _svd)
op("svdvals", unary(torch.linalg.svdvals))
op("eigh", _eigh)
op("qr", lambda input, mode="reduced": tuple(torch.linalg.qr(input, mode)))
op("pinv", _pinv)
op("lstsq", lambda input, other, driver=None: torch.linalg.lstsq(input, other, driver=driver).solution)
op("slogdet", lambda input: tuple(torch.linalg.slogdet(input)))
op("solve_triangular", lambda input, other, upper, left=True, unitriangular=False: torch.linalg.solve_triangular(
    input, other, upper=upper, left=left, unitriangular=unitriangular))
op("matrix_norm", lambda input, ord="fro", dim=(-2, -1), keepdim=False: torch.linalg.matrix_norm(input, ord, dim, keepdim))
op("matrix_exp", unary(torch.linalg.matrix_exp))
op("cdist", lambda input, other, p=2.0, compute_mode="use_mm_for_euclid_dist_if_necessary": torch.cdist(input, other, p, compute_mode))
op("cross", lambda input, other, dim=-1: torch.linalg.cross(input, other, dim=dim), COMPLEX)
op("kron", binary(torch.kron), COMPLEX)
op("tensordot", lambda input, other, dims=2: torch.tensordot(input, other, dims), COMPLEX)
op("trace", unary(torch.trace), COMPLEX)
op("diag_embed", lambda input, offset=0, dim1=-2, dim2=-1: torch.diag_embed(input, offset, dim1, dim2), COMPLEX)
