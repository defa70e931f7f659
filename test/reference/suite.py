"""Records cases from the inputs of PyTorch's own operator tests: python suite.py --out DIR. Needs expecttest."""

import argparse
import random
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing._internal.common_methods_invocations import op_db

from ops import ALSO_IN, OPS, dtype_of
from recorder import Case, replay, write

RENAMED = {"scaled_dot_product_attention": "attention", "split_with_sizes": "split", "nn.functional.unfold": "unfold_patches"}
RANDOM_TIES = {"topk"}
LARGEST = 3000
ALWAYS_LARGE = {"ctc_loss": 16000}
ONCE_DIFFERENTIABLE = {"ctc_loss"}  # though op_db says otherwise


def enter(case: Case, value: Any, leaves: list[str], largest: int) -> Any:
    if isinstance(value, list | tuple):
        return [enter(case, part, leaves, largest) for part in value]
    if not isinstance(value, torch.Tensor):
        return value
    if value.numel() > largest:
        raise ValueError("too large to keep")
    ref = case.tensor(value, value.requires_grad)
    if value.requires_grad:
        leaves.append(ref)
    return ref


def record(name: str, op: str, sample: Any, order: int) -> Case:
    case = Case(name)
    leaves: list[str] = []
    largest = ALWAYS_LARGE.get(op, LARGEST)
    args = enter(case, [sample.input, *sample.args], leaves, largest)
    kwargs = {key: enter(case, value, leaves, largest) for key, value in sample.kwargs.items()}
    if kwargs.get("dropout_p") == 0:  # attention has no such argument, since another rate draws at random
        del kwargs["dropout_p"]
    outputs = case.run_all(op, *args, **kwargs)
    case.check(*outputs)
    if leaves:
        case.check_gradients(outputs, leaves, order)
    replay(case.as_json(), widen=order == 1)  # leaves out results that depend on rounding
    return case


def cases(options: argparse.Namespace, tried: Counter[str], kept: Counter[str]) -> Iterator[Case]:
    """Yields the samples that the vocabulary can say, and counts them under PyTorch's name for the op."""
    rng = random.Random(options.seed)
    for info in op_db:
        op = info.name.rsplit(".", 1)[-1]
        op = RENAMED.get(info.name, RENAMED.get(op, op))
        if op not in OPS or info.variant_test_name == "binary" or info.name.startswith(("masked.", "sparse.", "special.")):
            continue
        if options.ops and op not in options.ops:
            continue
        for dtype in options.dtypes or (torch.float32, torch.float64, *ALSO_IN[op]):
            if dtype not in info.supported_dtypes("cpu") or (op in RANDOM_TIES and not dtype.is_floating_point):
                continue
            differentiable = (dtype.is_floating_point or dtype.is_complex) and info.supports_autograd
            order = 2 if dtype in (torch.float64, torch.complex128) and info.supports_gradgrad and op not in ONCE_DIFFERENTIABLE else 1
            samples = list(info.sample_inputs("cpu", dtype, requires_grad=differentiable, set_seed=False))
            for n in sorted(rng.sample(range(len(samples)), min(options.most, len(samples)))):
                name = f"{info.name}/{info.variant_test_name or 'plain'}/{str(dtype).removeprefix('torch.')}/{n}"
                tried[info.name] += 1
                # PyTorch's second derivative underflows to NaN beside the 10,000 in these samples.
                underflows = op == "logcumsumexp" and samples[n].input.max() > 1000
                # These saturate the softmax. Below float64, PyTorch's own gradients are then often out of tolerance.
                if op == "attention" and dtype != torch.float64:
                    samples[n].input.detach().div_(16)
                try:
                    case = record(name, op, samples[n], 1 if underflows else order)
                except (TypeError, ValueError, IndexError, RuntimeError, AssertionError) as reason:
                    if options.explain:
                        print(f"left out {name}: {reason!r:.200}")
                    continue
                kept[info.name] += 1
                yield case


def names_in(path: str) -> list[str]:
    return [name for line in Path(path).read_text().splitlines() for name in line.partition("#")[0].split()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--most", type=int, default=60, help="how many samples of each op and dtype")
    parser.add_argument("--dtypes", nargs="+", type=dtype_of, help="in place of each op's own")
    parser.add_argument("--ops", nargs="+", choices=OPS, metavar="OP", help="in place of all")
    parser.add_argument("--require", type=names_in, default=[], help="a file of op_db's names; half the samples of each must be kept")
    parser.add_argument("--explain", action="store_true", help="say why each sample is left out")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.manual_seed(options.seed)
    tried: Counter[str] = Counter()
    kept: Counter[str] = Counter()
    with sdpa_kernel(SDPBackend.MATH):
        write(options.out / "suite.jsonl.gz", cases(options, tried, kept))
    print("samples kept:", ", ".join(f"{name} {kept[name]}/{count}" for name, count in tried.items()))
    if short := [name for name in options.require if 2 * kept[name] < max(tried[name], 1)]:
        sys.exit(f"under half of the samples are in the vocabulary for: {' '.join(short)}")
