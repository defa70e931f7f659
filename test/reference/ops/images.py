"""Convolution, pooling and resizing."""

import torch.nn.functional as F

from .table import op

op("conv1d", lambda input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1:
   F.conv1d(input, weight, bias, stride, padding, dilation, groups))
op("conv2d", lambda input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1:
   F.conv2d(input, weight, bias, stride, padding, dilation, groups))
op("conv_transpose2d", lambda input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1:
   F.conv_transpose2d(input, weight, bias, stride, padding, output_padding, groups, dilation))
op("max_pool2d", lambda input, kernel_size, stride=None, padding=0, dilation=1, ceil_mode=False:
   F.max_pool2d(input, kernel_size, stride, padding, dilation, ceil_mode))
op("avg_pool2d", lambda input, kernel_size, stride=None, padding=0, ceil_mode=False, count_include_pad=True:
   F.avg_pool2d(input, kernel_size, stride, padding, ceil_mode, count_include_pad))
op("adaptive_avg_pool2d", lambda input, output_size: F.adaptive_avg_pool2d(input, output_size))
op("interpolate", lambda input, size, mode="nearest", align_corners=None:
   F.interpolate(input, size=size, mode=mode, align_corners=align_corners))
