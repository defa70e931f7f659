"""Bags, similarities, and the losses that rank, embed, align or fit a distribution."""

import torch
import torch.nn.functional as F

from .table import op


def signs(target: torch.Tensor) -> torch.Tensor:
    if (target.abs() != 1).any():
        raise ValueError("Strut takes only 1 and -1")
    return target


op("embedding_bag", lambda input, indices, offsets=None, mode="mean", per_sample_weights=None, include_last_offset=False, padding_idx=None:
   F.embedding_bag(indices, input, offsets, mode=mode, per_sample_weights=per_sample_weights,
                   include_last_offset=include_last_offset, padding_idx=padding_idx))
op("bilinear", lambda input, other, weight, bias=None: F.bilinear(input, other, weight, bias))
op("cosine_similarity", lambda input, other, dim=1, eps=1e-8: F.cosine_similarity(input, other, dim, eps))
op("pairwise_distance", lambda input, other, p=2.0, eps=1e-6: F.pairwise_distance(input, other, p, eps))

op("binary_cross_entropy", lambda input, target, weight=None, reduction="mean":
   F.binary_cross_entropy(input, target, weight, reduction=reduction))
op("smooth_l1_loss", lambda input, target, reduction="mean", beta=1.0: F.smooth_l1_loss(input, target, reduction=reduction, beta=beta))
op("margin_ranking_loss", lambda input, other, target, margin=0.0, reduction="mean":
   F.margin_ranking_loss(input, other, target, margin, reduction=reduction))
op("hinge_embedding_loss", lambda input, target, margin=1.0, reduction="mean":
   F.hinge_embedding_loss(input, signs(target), margin, reduction=reduction))
op("cosine_embedding_loss", lambda input, other, target, margin=0.0, reduction="mean":
   F.cosine_embedding_loss(input, other, signs(target), margin, reduction=reduction))
op("triplet_margin_loss", lambda input, positive, negative, margin=1.0, p=2.0, eps=1e-6, swap=False, reduction="mean":
   F.triplet_margin_loss(input, positive, negative, margin, p, eps, swap, reduction=reduction))
op("soft_margin_loss", lambda input, target, reduction="mean": F.soft_margin_loss(input, target, reduction=reduction))
op("multi_margin_loss", lambda input, target, p=1, margin=1.0, weight=None, reduction="mean":
   F.multi_margin_loss(input, target, p, margin, weight, reduction=reduction))
op("multilabel_margin_loss", lambda input, target, reduction="mean": F.multilabel_margin_loss(input, target, reduction=reduction))
op("multilabel_soft_margin_loss", lambda input, target, weight=None, reduction="mean":
   F.multilabel_soft_margin_loss(input, target, weight, reduction=reduction))
op("gaussian_nll_loss", lambda input, target, var, full=False, eps=1e-6, reduction="mean":
   F.gaussian_nll_loss(input, target, var, full, eps, reduction))
op("poisson_nll_loss", lambda input, target, log_input=True, full=False, eps=1e-8, reduction="mean":
   F.poisson_nll_loss(input, target, log_input, full, eps=eps, reduction=reduction))
op("ctc_loss", lambda input, targets, input_lengths, target_lengths, blank=0, reduction="mean", zero_infinity=False:
   F.ctc_loss(input, targets, torch.as_tensor(input_lengths), torch.as_tensor(target_lengths), blank, reduction, zero_infinity))
