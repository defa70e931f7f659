"""Fourier transforms."""

from collections.abc import Callable
from typing import Any

import torch

from .table import COMPLEX, op


def _along_one(fn: Callable[..., Any]) -> Callable[..., Any]:
    return lambda input, n=None, dim=-1, norm=None: fn(input, n, dim, norm)


def _along_several(fn: Callable[..., Any], dims: tuple[int, ...] | None) -> Callable[..., Any]:
    return lambda input, s=None, dim=dims, norm=None: fn(input, s, dim, norm)


for _name in "fft ifft rfft irfft".split():
    op(_name, _along_one(getattr(torch.fft, _name)), COMPLEX)
    op(_name + "2", _along_several(getattr(torch.fft, _name + "2"), (-2, -1)), COMPLEX)
    op(_name + "n", _along_several(getattr(torch.fft, _name + "n"), None), COMPLEX)
op("fftshift", lambda input, dim=None: torch.fft.fftshift(input, dim), COMPLEX)
op("ifftshift", lambda input, dim=None: torch.fft.ifftshift(input, dim), COMPLEX)
op("stft", lambda input, n_fft, hop_length=None, window=None, center=True, pad_mode="reflect", normalized=False, onesided=None,
   return_complex=True: torch.stft(input, n_fft, hop_length, None if window is None else len(window), window, center, pad_mode,
                                   normalized, onesided, return_complex), COMPLEX)
op("istft", lambda input, n_fft, hop_length=None, win_length=None, window=None, center=True, normalized=False, onesided=None,
   length=None, return_complex=False: torch.istft(input, n_fft, hop_length, win_length, window, center, normalized, onesided,
                                                  length, return_complex), COMPLEX)
