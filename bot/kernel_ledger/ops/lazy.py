"""NumPy for references. It is imported once one is called, since planning must not."""

from __future__ import annotations

import importlib
from typing import Any


class _Numpy:
    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module("numpy"), name)


np: Any = _Numpy()


def frozen(array: Any) -> Any:
    """Its values, with no gradient flowing back through them."""
    return getattr(array, "_value", array)
