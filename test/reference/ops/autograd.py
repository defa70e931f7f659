"""Gradients."""

import torch

from .table import op

op("grad", lambda outputs, inputs, grad_outputs=None, create_graph=False: torch.autograd.grad(
    outputs, inputs, grad_outputs, retain_graph=True, create_graph=create_graph, materialize_grads=True))
op("backward", lambda input, retain_graph=False: input.backward(retain_graph=retain_graph))
op("grad_of", lambda input: torch.zeros_like(input) if input.grad is None else input.grad.clone())
