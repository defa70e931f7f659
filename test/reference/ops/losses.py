"""Losses."""

import torch.nn.functional as F

from .table import op

op("cross_entropy", lambda input, target, weight=None, ignore_index=-100, reduction="mean", label_smoothing=0.0:
   F.cross_entropy(input, target, weight, ignore_index=ignore_index, reduction=reduction, label_smoothing=label_smoothing))
op("nll_loss", lambda input, target, weight=None, ignore_index=-100, reduction="mean":
   F.nll_loss(input, target, weight, ignore_index=ignore_index, reduction=reduction))
op("mse_loss", lambda input, target, reduction="mean": F.mse_loss(input, target, reduction=reduction))
op("l1_loss", lambda input, target, reduction="mean": F.l1_loss(input, target, reduction=reduction))
op("huber_loss", lambda input, target, reduction="mean", delta=1.0: F.huber_loss(input, target, reduction, delta))
op("kl_div", lambda input, target, reduction="mean", log_target=False:
   F.kl_div(input, target, reduction=reduction, log_target=log_target))
op("binary_cross_entropy_with_logits", lambda input, target, weight=None, reduction="mean", pos_weight=None:
   F.binary_cross_entropy_with_logits(input, target, weight, reduction=reduction, pos_weight=pos_weight))
