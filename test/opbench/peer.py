"""Times in PyTorch the calls that opbench writes to standard input: python peer.py BUDGET_SECONDS."""

import inspect
import json
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

sys.path.insert(0, str(Path(__file__).parent.parent / "reference"))

from ops import OPS, dtype_of
from recorder import Case


def values(kind: str, bound: int, shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    match kind:
        case "normal":
            return torch.randn(shape).to(dtype)
        case "unit" | "target":
            return torch.empty(shape).uniform_(0.05, 0.95).to(dtype)
        case "logs":
            return torch.randn(shape).log_softmax(-1).to(dtype)
        case "large":
            return torch.empty(shape).uniform_(1.05, 9).to(dtype)
        case "complex":
            return torch.view_as_complex(torch.randn(*shape, 2).to(dtype))
        case "ones":
            return torch.ones(shape, dtype=dtype)
        case "signs":
            return (torch.randint(2, shape) * 2 - 1).to(dtype)
        case "sorted":
            return torch.randn(shape).sort().values.to(dtype)
        case "definite":
            x = torch.randn(shape)
            return (x @ x.mT / shape[-1] + torch.eye(shape[-1])).to(dtype)
        case "mask":
            return torch.rand(shape) < 0.5
        case "index":
            return torch.randint(bound, shape)
        case "count":
            return torch.randint(bound, shape) + 1
    raise ValueError(f"there is no kind of operand {kind!r}")


def laid_out(t: torch.Tensor, layout: str) -> torch.Tensor:
    if layout == "contiguous" or t.dim() == 0:
        return t
    if layout == "transposed" and t.dim() > 1:
        return t.mT.contiguous().mT
    return torch.stack([t, t], -1)[..., 0]


def prepare(call: dict[str, Any]) -> Callable[[], object] | None:
    """Makes the operands, runs the op once and returns the function to time, if there is one."""
    op, case, leaves = OPS[call["op"]], Case(call["op"]), []
    for name, parameter in inspect.signature(op).parameters.items():
        if parameter.default is True and name not in call["args"]:
            raise ValueError(f"the case must give {name}, or Strut's binding would take it for false")
    dtype = torch.float32 if call["dtype"] == "no float" else dtype_of(call["dtype"])
    for i, operand in enumerate(call["operands"] or []):
        t = laid_out(values(**operand, dtype=dtype), call["layout"] if i == 0 else "contiguous")
        if call["pass"] == "gradient" and (t.is_floating_point() or t.is_complex()) and operand["kind"] not in ("target", "signs"):
            leaves.append(t.requires_grad_())
        case.keep(t)
    args = case.resolve(call["args"])
    if not leaves:
        op(**args)
        return lambda: op(**args)

    def forward() -> list[torch.Tensor]:
        result = op(**args)
        return [t for t in (result if isinstance(result, tuple) else [result]) if t.requires_grad]

    seeds = [torch.randn(t.shape).to(t.dtype) for t in forward()]
    return (lambda: torch.autograd.grad(forward(), leaves, seeds, allow_unused=True)) if seeds else None


def times_of(run: Callable[[], object], budget: float) -> list[float]:
    times: list[float] = []
    first = time.perf_counter()
    while len(times) < 3 or time.perf_counter() - first < budget:
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    return times


def seconds_of(call: dict[str, Any], budget: float) -> float:
    """Gives zero where PyTorch has nothing to time."""
    try:
        run = prepare(call)
        summary = statistics.fmean if call.get("mean") else min
        return summary(times_of(run, budget)) if run else 0
    except RuntimeError as error:
        narrow = call["dtype"] in ("bfloat16", "float16")
        lacking = ("derivative for", "view size is not compatible")  # the latter is kron of a transposed matrix
        if isinstance(error, NotImplementedError) or narrow or any(words in str(error) for words in lacking):
            return 0
        raise


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    for line in sys.stdin.read().splitlines():
        try:
            seconds = seconds_of(json.loads(line), float(sys.argv[1]))
        except Exception as error:
            error.add_note(f"in {line}")
            raise
        print(json.dumps({"call": line, "seconds": seconds}), flush=True)
