"""What the random nodes of onnx_nodes.py are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

T = TypeVar("T")
Attribute = int | float | str | Sequence[int] | Sequence[float] | Sequence[str] | None


@dataclass
class Node:
    op: str
    opset: int
    inputs: list[np.ndarray | None]
    outputs: list[str]
    attributes: dict[str, Attribute]


def node(op: str, opset: int, /, *inputs: np.ndarray | None, outputs: str = "y", **attributes: Attribute) -> Node:
    """An input or an attribute that is None is left out. Commas part the outputs."""
    return Node(op, opset, list(inputs), outputs.split(","), attributes)


def int64(values: ArrayLike) -> np.ndarray:
    return np.array(values, np.int64)


def float32(values: ArrayLike) -> np.ndarray:
    return np.array(values, np.float32)


class Draw:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)

    def number(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most + 1))

    def numbers(self, count: int, least: int, most: int) -> list[int]:
        return [self.number(least, most) for _ in range(count)]

    def flag(self) -> int:
        return self.number(0, 1)

    def pick(self, *choices: T) -> T:
        return choices[self.number(0, len(choices) - 1)]

    def word(self, words: str) -> str:
        return self.pick(*words.split())

    def maybe(self, value: T) -> T | None:
        return value if self.flag() else None

    def shape(self, least_rank: int = 1) -> list[int]:
        """Now and then it is empty."""
        return [self.pick(0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 7) for _ in range(self.number(least_rank, 4))]

    def axis(self, rank: int) -> int:
        return self.number(-rank, rank - 1)

    def axes(self, rank: int) -> list[int]:
        return [int(axis) - rank * self.flag() for axis in self.random.permutation(rank)[: self.number(1, rank)]]

    def floats(self, *shape: int) -> np.ndarray:
        return float32(self.random.standard_normal(shape))

    def scales(self, *shape: int) -> np.ndarray:
        return float32(self.random.uniform(0.01, 0.05, shape))

    def integers(self, dtype: DTypeLike, least: int, most: int, *shape: int) -> np.ndarray:
        return np.array(self.random.integers(least, most + 1, shape), dtype)

    def steps(self, dtype: DTypeLike, *shape: int) -> np.ndarray:
        """Signed ones have 7 bits, as ONNX Runtime's products saturate on AVX2 with more."""
        return self.integers(dtype, *((0, 255) if dtype == np.uint8 else (-63, 63)), *shape)

    def values(self, *shape: int) -> np.ndarray:
        return self.floats(*shape) if self.number(0, 2) else self.integers(self.pick("int32", "int64"), -5, 5, *shape)
