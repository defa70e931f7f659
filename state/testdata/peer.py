"""The Python side of the tests that exchange files with Strut.

peer.py write DIR    writes files of every format and variant, and expected.json
peer.py read FILE... prints, as expected.json does, what PyTorch, safetensors or NumPy finds in each file
peer.py read-public FILE... does the same for files that others published
peer.py write-large FILE and read-large FILE do the like for one archive over 4 GiB
"""

import argparse
import collections
import hashlib
import json
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch

Tensors = dict[str, torch.Tensor]


def flatten(value: object, path: tuple[str, ...] = ()) -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield ".".join(path) or "tensor", value
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from flatten(item, (*path, str(key)))


def describe(value: object) -> dict[str, dict[str, object]]:
    def digest(t: torch.Tensor) -> str:
        flat = torch.empty(t.numel(), dtype=t.dtype).copy_(t.detach().reshape(-1))
        return hashlib.sha256(flat.view(torch.uint8).numpy().tobytes() if t.numel() else b"").hexdigest()

    return {key: {"dtype": str(t.dtype).removeprefix("torch."), "shape": list(t.shape), "sha256": digest(t)} for key, t in flatten(value)}


def from_numpy(array: Any) -> torch.Tensor:
    return torch.from_numpy(array.astype(array.dtype.newbyteorder("="), order="C"))


def every_dtype(names: str) -> Tensors:
    values = torch.tensor([[0, 1, 2], [3, 40, 96]])
    return {name: values.to(getattr(torch, name)) for name in names.split()}


class Trap:
    """Unpickling this in Python would call a function."""

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return os.mkdir, ("executed",)


class Subclass(torch.Tensor):
    pass


class Pair(NamedTuple):
    first: object
    second: object


def parts(t: torch.Tensor, methods: str) -> Tensors:
    """The dense tensors that stand for a sparse or quantized one."""
    found = {name: getattr(t, name)() for name in methods.split()}
    return {name: v if isinstance(v, torch.Tensor) else from_numpy(np.array(v)) for name, v in found.items()}


def unusual_tensors(base: torch.Tensor) -> tuple[dict[str, object], dict[str, object]]:
    """Returns what to save, and what Strut reads from it."""
    z = torch.complex(base, base + 1)
    same: dict[str, object] = {
        "named": Pair(base, Pair(1, base[0])),
        "maximum": base.max(0),
        "complex": z,
        "conjugated": z.conj(),
        "negated": z.clone().conj().imag,
    }
    scales, zero_points = torch.arange(1, 5) / 10, torch.arange(4)
    composite = {
        "coo": (base.relu().to_sparse(), "indices values size"),
        "csr": (base.relu().to_sparse_csr(), "crow_indices col_indices values size"),
        "bsc": (base.relu().to_sparse_bsc((2, 2)), "ccol_indices row_indices values size"),
        "qint8": (torch.quantize_per_tensor(base, 0.1, -3, torch.qint8), "int_repr q_scale q_zero_point"),
        "channels": (
            torch.quantize_per_channel(base, scales, zero_points, 0, torch.quint8),
            "int_repr q_per_channel_scales q_per_channel_zero_points q_per_channel_axis",
        ),
    }
    return same | {key: t for key, (t, _) in composite.items()}, same | {key: parts(*c) for key, c in composite.items()}


def write(folder: Path) -> None:
    torch.manual_seed(0)
    expected = {}

    def save(name: str, value: object, tensors: object, **options: Any) -> None:
        torch.save(value, folder / name, **options)
        expected[name] = describe(tensors)

    base = torch.randn(4, 6)
    views = {
        "base": base,
        "tied": base,
        "transposed": base.t(),
        "rows": base[1:3],
        "column": base[:, 2],
        "expanded": base[0].expand(2, 6),
        "channels_last": torch.randn(2, 3, 2, 2).contiguous(memory_format=torch.channels_last),
        "scalar": torch.tensor(2.5),
        "empty": torch.zeros(0, 3),
        "parameter": torch.nn.Parameter(torch.randn(2)),
        "nested": collections.OrderedDict(pair=(torch.ones(1), [torch.zeros(2)]), by_id={7: torch.ones(2)}),
    }
    others = {
        "trap": Trap(),
        "args": argparse.Namespace(rate=0.1, hidden=torch.ones(5, dtype=torch.int16)),
        "array": np.zeros(1100, np.float32),
        "plain": [1 << 80, -3, 0.5, None, b"\xff", bytearray(b"a"), {1}, frozenset([2]), "é"],
        "meta": torch.empty(2, 2, device="meta"),
        "record": Pair(1, "no tensors"),
    }
    for protocol in range(2, 6):
        for kind, is_zip in ("zip", True), ("legacy", False):
            options = {"pickle_protocol": protocol, "_use_new_zipfile_serialization": is_zip}
            save(f"{kind}{protocol}.pt", others | views, views, **options)

    common = "bool uint8 int8 int16 int32 int64 float16 float32 float64 complex64 uint16 uint32 uint64"
    dtypes = every_dtype(common + " bfloat16 float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz")
    save("dtypes.pt", dtypes, dtypes)
    save("unusual.pt", *unusual_tensors(base))
    save("bare.pt", base, base)
    save("subclass.pt", {"w": base.as_subclass(Subclass)}, {"w": base})
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
    model.register_buffer("scratch", torch.ones(1), persistent=False)
    save("module.pt", {"model": model}, {"model": model.state_dict()})

    plain = dtypes | {"scalar": torch.tensor(2.5), "empty": torch.zeros(0, 3)}
    safetensors.torch.save_file(plain, folder / "dtypes.safetensors", {"note": "from Python"})
    expected["dtypes.safetensors"] = describe(plain)
    shards = {"a": "shard-1.safetensors", "b": "shard-2.bin"}
    safetensors.torch.save_file({"a": base}, folder / shards["a"])
    torch.save({"b": base * 2}, folder / shards["b"])
    (folder / "sharded.index.json").write_text(json.dumps({"metadata": {}, "weight_map": shards}) + "\n")
    expected["sharded.index.json"] = describe({"a": base, "b": base * 2})

    cube = np.arange(24, dtype="<f4").reshape(2, 3, 4)
    arrays: dict[str, Any] = {name: t.numpy() for name, t in every_dtype(common).items()} | {
        "fortran": np.asfortranarray(cube),
        "big_endian": cube.astype(">i2"),
        "big_complex": (cube + 1j).astype(">c8"),
        "scalar": np.array(2.5),
        "empty": np.zeros((0, 3)),
    }
    inert: dict[str, Any] = {"words": np.array(["a", "b"]), "objects": np.array([Trap()])}
    np.savez(folder / "stored.npz", **arrays, **inert)
    np.savez_compressed(folder / "deflated.npz", **arrays, **inert)
    for name in "stored.npz", "deflated.npz":
        expected[name] = describe({key: from_numpy(array) for key, array in arrays.items()})
    for version in 1, 2, 3:
        array = np.asfortranarray(cube.astype(">f8"))
        with open(folder / f"version{version}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version=(version, 0))
        expected[f"version{version}.npy"] = describe(from_numpy(array))

    lines = [f"{json.dumps(name)}: {json.dumps(tensors)}" for name, tensors in expected.items()]
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def read(path: Path) -> dict[str, dict[str, object]]:
    match path.suffix:
        case ".safetensors":
            return describe(safetensors.torch.load_file(path))
        case ".json":
            shards = json.loads(path.read_text())["weight_map"]
            return {key: read(path.parent / shard)[key] for key, shard in shards.items()}
        case ".npy":
            return describe(from_numpy(np.load(path)))
        case ".npz":
            return describe({key: from_numpy(array) for key, array in np.load(path).items()})
    tensors: Tensors = torch.load(path, weights_only=True)
    found = describe(tensors)
    if describe(torch.load(path, weights_only=True, mmap=True)) != found:
        raise ValueError(f"{path} reads differently when it is mapped into memory")
    first: dict[int, str] = {}
    for key, t in tensors.items():
        if t.numel() and first.setdefault(t.data_ptr(), key) != key:
            found[key]["tied_to"] = first[t.data_ptr()]
    return found


def read_public(path: Path) -> dict[str, dict[str, object]]:
    """Describes a published file, which may come from a GPU or from Python 2."""
    if path.suffix in (".safetensors", ".npz"):
        return read(path)
    return describe(torch.load(path, map_location="cpu", weights_only=True, encoding="latin1"))


def write_large(path: Path) -> None:
    # Pages that are never written take no memory.
    large = torch.empty(2**32 + 5, dtype=torch.uint8)
    large[-1] = 7
    torch.save({"large": large, "after": torch.arange(3.0)}, path)


def read_large(path: Path) -> list[int]:
    tensors = torch.load(path, weights_only=True, mmap=True)
    return [len(tensors["large"]), int(tensors["large"][-1]), int(tensors["after"][-1])]


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    paths = [Path(name) for name in sys.argv[2:]]
    match sys.argv[1]:
        case "write":
            write(paths[0])
        case "read":
            print(json.dumps({path.name: read(path) for path in paths}))
        case "read-public":
            print(json.dumps({path.name: read_public(path) for path in paths}))
        case "write-large":
            write_large(paths[0])
        case "read-large":
            print(json.dumps(read_large(paths[0])))
