"""What PyTorch's own samples lack: mixed indices, writes through views, zeros, ties and NaN."""

import random
from collections.abc import Iterator
from typing import Any

import torch

from edges import INF, NAN, one, randn
from recorder import Case

F64 = torch.float64


def draw_indices(rng: random.Random, shape: list[int], distinct: bool) -> list[torch.Tensor | None]:
    """Integer indices and whole dimensions, and perhaps a mask whose count they broadcast with."""
    indices: list[torch.Tensor | None] = []
    count, masked = 2, False
    while shape and (not indices or rng.random() < 0.85):
        kind, covered = rng.choice(["whole", "whole", "vector", "vector", "column", "scalar", "mask"]), 1
        if kind == "whole":
            indices.append(None)
        elif kind == "mask" and not masked:
            covered, masked = rng.randint(1, min(len(shape), 2)), True
            mask = torch.zeros(shape[:covered], dtype=torch.bool)
            mask.view(-1)[torch.randperm(mask.numel())[:count]] = True
            indices.append(mask)
        else:
            size = {"column": [count, 1], "scalar": []}.get(kind, [count])
            picks = torch.randperm(shape[0])[:count] if distinct else torch.randint(shape[0], [count])
            indices.append((picks - shape[0] * torch.randint(2, [count]))[:count if size else 1].reshape(size))
        shape = shape[covered:]
    return indices


def indexing(rng: random.Random, n: int) -> Case | None:
    op, accumulate = rng.choice(["index", "index_put", "index_put_"]), rng.random() < 0.5
    case, shape = Case(f"{op}/{n}"), [rng.randint(2, 3) for _ in range(rng.randint(1, 4))]
    leaves = [case.randn(shape, requires_grad=True)]
    base = x = case.run("clone", leaves[0])
    if rng.random() < 0.3:
        x = case.run("transpose", base, 0, -1)
    drawn = draw_indices(rng, list(case[x].shape), distinct=op != "index" and not accumulate)
    indices = [None if index is None else case.tensor(index) for index in drawn]
    if op == "index":
        result = case.run(op, x, indices)
    elif all(index is None for index in drawn) or any(index is not None and index.dim() == 0 for index in drawn):
        return None  # aten's index_put does not treat these as Python's subscripts do
    else:
        selected = case[case.run("index", x, indices)].shape
        leaves.append(case.randn(selected[rng.randint(0, len(selected)):], requires_grad=True))
        result = case.run(op, x, indices, leaves[1], accumulate) or base
    case.check(result)
    case.check_gradients([case.run("square", result)], leaves, 2)
    return case


def refusals() -> Case:
    case = Case("index/refusals")
    x = case.randn([2, 3])

    def ints(*values: Any) -> str:
        return case.tensor(torch.tensor(values))

    case.refuses("past the end of a row", "index", x, [ints(0), ints(3)])
    case.refuses("before the start of a row", "index", x, [ints(1), ints(-4)])
    case.refuses("too many indices", "index", x, [ints(0), ints(0), ints(0)])
    case.refuses("indices that do not broadcast", "index", x, [ints(0, 1), ints(0, 1, 2)])
    case.refuses("a mask of another shape", "index", x, [ints(True, False, True)])
    case.refuses("a float index", "index", x, [ints(0.0)])
    case.refuses("values that do not fit", "index_put", x, [ints(0)], case.randn([2]))
    case.refuses("a leaf is written", "index_put_", case.randn([2], requires_grad=True), [ints(0)], case.randn([1]))
    case.refuses("too short a source", "masked_scatter", x, ints(True, True, False), case.randn([3]))
    case.refuses("a negative bin", "bincount", ints(1, -1))
    case.refuses("a negative count", "repeat_interleave", x, ints(2, -1), 0)
    case.refuses("a share above one", "quantile", x, 1.5)
    case.refuses("k counts from one", "kthvalue", x, 0)
    return case


def awkward_values() -> Iterator[Case]:
    ties = torch.randint(-2, 3, [3, 37]).double()
    holes = randn(3, 37, dtype=F64)
    holes[0, 5], holes[1, 20:22] = NAN, NAN
    for dim in 0, 1:
        yield one(f"zeros/{dim}", "cumprod", ties[:, :11] / 2, dim, order=2)
        yield one(f"far apart/{dim}", "logcumsumexp", randn(3, 37, dtype=F64) * 400, dim, order=2)
        for op in "cummax", "cummin", "median":
            yield one(f"ties/{dim}", op, ties, dim)
            yield one(f"nan/{dim}", op, holes, dim)
        for op in "nansum", "nanmean":
            yield one(f"nan/{dim}", op, holes, dim)
        yield one(f"rows/{dim}", "unique", ties.abs().sign()[:, :9], True, True, True, dim, order=0)
    yield one("infinite", "logcumsumexp", torch.tensor([-INF, -INF, 1, -INF, INF, INF, 2]), 0, order=0)
    yield one("ties", "median", ties, order=2)
    for method in "linear", "lower", "higher", "nearest", "midpoint":
        yield one(method, "quantile", holes[:, :11], torch.tensor([0, 0.25, 0.33, 1], dtype=F64), 1, False, method, order=0)
    for right in False, True:
        yield one(f"ties/{right}", "searchsorted", ties.sort().values, ties[:, :5], False, right, order=0)
    yield one("integers", "cumprod", ties[:, :6].int(), 1)
    yield one("outside", "histc", holes, 7, -1, 0.5, order=0)
    yield one("negative", "index_fill", ties[:, :4], 1, torch.tensor([-1, 0]), 9.0)
    yield one("some none", "repeat_interleave", ties[:, :4], torch.tensor([0, 2, 0, 1]), 1)
    index = torch.randint(4, [6, 3])
    for reduce in "sum", "mean", "prod", "amax", "amin":
        for include_self in False, True:
            own = randn(5, 3, dtype=F64)
            yield one(f"ties/{reduce}/{include_self}", "scatter_reduce", own, 0, index, ties.T[:6], reduce, include_self)
    yield one("integers", "scatter_reduce", ties.T[:5].long(), 0, index, ties.T[5:11].long(), "amin", False)
    for mode in "reflect", "replicate", "circular":
        yield one(f"wide and cropped/{mode}", "pad", randn(1, 2, 4, 5, dtype=F64), [3, -1, 2, 3], mode, order=2)


def cases(seed: int, programs: int = 90) -> Iterator[Case]:
    rng = random.Random(seed)
    torch.manual_seed(seed)
    yield from filter(None, (indexing(rng, n) for n in range(programs)))
    yield refusals()
    yield from awkward_values()
