"""Distributions: their densities, entropies, moments and divergences, with gradients."""

from collections.abc import Callable, Iterator

import torch

from recorder import Case


def lower() -> torch.Tensor:
    return torch.randn(3, 3).tril(-1) + (torch.rand(3) + 0.5).diag()


def covariance() -> torch.Tensor:
    roots = torch.stack([lower(), lower()]).mul(8).round() / 8  # so that the product is exactly symmetric
    return roots @ roots.mT


PARAMETERS: list[tuple[str, Callable[[], dict[str, torch.Tensor]]]] = [
    ("Normal", lambda: {"loc": torch.randn(2, 3), "scale": torch.rand(3) + 0.2}),
    ("Categorical", lambda: {"logits": 3 * torch.randn(2, 4)}),
    ("Categorical", lambda: {"probs": torch.rand(2, 1, 3)}),
    ("Bernoulli", lambda: {"logits": 3 * torch.randn(2, 3)}),
    ("Bernoulli", lambda: {"probs": torch.rand(4)}),
    ("Beta", lambda: {"concentration1": 4 * torch.rand(2, 1) + 0.5, "concentration0": 4 * torch.rand(3) + 0.5}),
    ("MultivariateNormal", lambda: {"loc": torch.randn(3), "covariance_matrix": covariance()}),
    ("MultivariateNormal", lambda: {"loc": torch.randn(2, 3), "scale_tril": lower()}),
]


def distribution_case(n: int, kind: str, draw: Callable[[], dict[str, torch.Tensor]], dtype: torch.dtype) -> Case:
    case = Case(f"{kind}/{str(dtype).removeprefix('torch.')}/{n}")
    leaves: list[str] = []

    def build() -> str:
        given = {name: case.tensor(t.to(dtype), requires_grad=True) for name, t in draw().items()}
        leaves.extend(given.values())
        if "scale_tril" in given:  # PyTorch's KL has a gradient above the diagonal, where nothing may change
            given["scale_tril"] = case.run("tril", given["scale_tril"])
        return case.run("distribution", kind, given)

    p, q = build(), build()
    outputs = [case.run("log_prob", p, case.tensor(case[p].sample((2,)))), case.run("entropy", p), case.run("kl_divergence", p, q)]
    if kind != "Categorical":
        outputs += case.run_all("moments", p)
    case.check(*outputs)
    case.check_gradients(outputs, leaves, order=2 if dtype == torch.float64 else 1)
    return case


def cases(seed: int) -> Iterator[Case]:
    torch.manual_seed(seed)
    for dtype in (torch.float32, torch.float64):
        yield from (distribution_case(n, *entry, dtype) for n, entry in enumerate(PARAMETERS))
