"""A step's share of its kernel's code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from kernel_ledger.backends.model import Code


def step_code(code: Code, places: Sequence[int]) -> Code:
    """With only the sources at these places. A step that names none takes them all."""
    return replace(code, sources=tuple(code.sources[p] for p in places)) if places else code
