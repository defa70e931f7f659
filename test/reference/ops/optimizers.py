"""Optimizers and schedules."""

from unittest import mock

import torch

from .table import op


def step(optimizer: torch.optim.Optimizer) -> None:
    # Muon would round to bfloat16 and NAdam to float32, which no tolerance of the parameter's dtype allows for.
    with mock.patch.object(torch.Tensor, "bfloat16", torch.Tensor.clone):
        with mock.patch("torch.optim.nadam._get_scalar_dtype", lambda: torch.float64):
            optimizer.step()


def rosenbrock_step(optimizer: torch.optim.LBFGS, input: torch.Tensor, other: torch.Tensor, sign: float) -> torch.Tensor:
    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        value = sign * (10 * (other - input.square()).square() + (input - 1).square()).sum()
        value.backward()
        return value.detach()

    before: torch.Tensor = optimizer.step(loss)
    return before


op("optimizer", lambda kind, config, params: getattr(torch.optim, kind)(params, **config))
op("step", step)
op("rosenbrock_step", rosenbrock_step)
op("zero_grad", lambda optimizer: optimizer.zero_grad())
op("clip_grad_norm", lambda params, max_norm: torch.nn.utils.clip_grad_norm_(params, max_norm))
op("scheduler", lambda kind, config, optimizer: getattr(torch.optim.lr_scheduler, kind)(optimizer, **config))
op("schedule", lambda scheduler, metric=None: scheduler.step() if metric is None else scheduler.step(metric))
op("learning_rate", lambda optimizer: torch.tensor(optimizer.param_groups[0]["lr"], dtype=torch.float64))
