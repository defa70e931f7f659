"""The vocabulary of a reference case: each op's name, its arguments and what PyTorch does for it."""

import importlib
import pkgutil

from .table import ALSO_IN, OPS, dtype_of

__all__ = ["ALSO_IN", "OPS", "dtype_of"]

for _family in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_family.name}")
