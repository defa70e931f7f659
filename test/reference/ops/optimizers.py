"""Optimizers and schedules."""

import torch

from .table import op, quietly

op("optimizer", lambda kind, config, params: getattr(torch.optim, kind)(params, **config))
op("step", lambda optimizer: quietly(optimizer.step))
op("zero_grad", lambda optimizer: optimizer.zero_grad())
op("clip_grad_norm", lambda params, max_norm: torch.nn.utils.clip_grad_norm_(params, max_norm))
op("scheduler", lambda kind, config, optimizer: getattr(torch.optim.lr_scheduler, kind)(optimizer, **config))
op("schedule", lambda scheduler, metric=None: scheduler.step() if metric is None else scheduler.step(metric))
op("learning_rate", lambda optimizer: torch.tensor(optimizer.param_groups[0]["lr"], dtype=torch.float64))
