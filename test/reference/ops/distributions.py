"""Distributions."""

import torch

from .table import op

op("distribution", lambda kind, parameters: getattr(torch.distributions, kind)(**parameters))
op("log_prob", lambda distribution, input: distribution.log_prob(input))
op("entropy", lambda distribution: distribution.entropy())
op("moments", lambda distribution: (distribution.mean, distribution.variance))
op("kl_divergence", lambda distribution, other: torch.distributions.kl_divergence(distribution, other))
