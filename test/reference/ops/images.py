"""Convolution, pooling, resizing and sampling."""

from collections.abc import Callable
from typing import Any

import torch.nn.functional as F

from .table import op

Function = Callable[..., Any]


def conv(fn: Function) -> Function:
    return lambda input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1: (
        fn(input, weight, bias, stride, padding, dilation, groups))


def conv_transpose(fn: Function) -> Function:
    return lambda input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1: (
        fn(input, weight, bias, stride, padding, output_padding, groups, dilation))


def max_pool(fn: Function) -> Function:
    return lambda input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False, return_indices=False: (
        fn(input, kernel_size, stride, padding, dilation, ceil_mode=ceil_mode, return_indices=return_indices))


def max_unpool(fn: Function) -> Function:
    return lambda input, indices, kernel_size, stride=None, padding=0, output_size=None: (
        fn(input, indices, kernel_size, stride, padding, output_size))


def avg_pool(fn: Function) -> Function:
    def pool(input: Any, kernel_size: Any, stride: Any = None, padding: Any = 0, ceil_mode: bool = False,
             count_include_pad: bool = True, divisor_override: int | None = None) -> Any:
        divisor = [] if divisor_override is None else [divisor_override]  # the 1d pool has none
        return fn(input, kernel_size, stride or kernel_size, padding, ceil_mode, count_include_pad, *divisor)
    return pool


def adaptive_avg_pool(fn: Function) -> Function:
    return lambda input, output_size: fn(input, output_size)


def adaptive_max_pool(fn: Function) -> Function:
    return lambda input, output_size, return_indices=False: fn(input, output_size, return_indices=return_indices)


for family in (conv, conv_transpose, max_pool, max_unpool, avg_pool, adaptive_avg_pool, adaptive_max_pool):
    for name in (f"{family.__name__}{dims}d" for dims in (1, 2, 3)):
        op(name, family(getattr(F, name)))

op("interpolate", lambda input, size=None, mode="nearest", align_corners=None, scale_factor=None,
   recompute_scale_factor=None, antialias=False:
   F.interpolate(input, size, scale_factor, mode, align_corners, recompute_scale_factor, antialias))
op("grid_sample", lambda input, grid, mode="bilinear", padding_mode="zeros", align_corners=False:
   F.grid_sample(input, grid, mode, padding_mode, align_corners))
op("affine_grid", lambda input, size, align_corners=False: F.affine_grid(input, size, align_corners))
op("pixel_shuffle", lambda input, upscale_factor: F.pixel_shuffle(input, upscale_factor))
op("pixel_unshuffle", lambda input, downscale_factor: F.pixel_unshuffle(input, downscale_factor))
op("channel_shuffle", lambda input, groups: F.channel_shuffle(input, groups))
op("unfold_patches", lambda input, kernel_size, dilation=1, padding=0, stride=1: F.unfold(input, kernel_size, dilation, padding, stride))
op("fold", lambda input, output_size, kernel_size, dilation=1, padding=0, stride=1:
   F.fold(input, output_size, kernel_size, dilation, padding, stride))
op("local_response_norm", lambda input, size, alpha=1e-4, beta=0.75, k=1.0: F.local_response_norm(input, size, alpha, beta, k))
op("instance_norm", lambda input, running_mean=None, running_var=None, weight=None, bias=None, use_input_stats=True, momentum=0.1, eps=1e-5:
   F.instance_norm(input, running_mean, running_var, weight, bias, use_input_stats, momentum, eps))
