"""wgpu's devices and compiler. Importing wgpu is slow, and reading a signature does without it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.wgpu.shaders import signatures
from kernel_ledger.core.devices import Device, Platform

if TYPE_CHECKING:
    from kernel_ledger.backends.wgpu.context import Context

__all__ = ["compile_only", "connect", "devices", "signatures"]


def devices(platform: Platform) -> list[Device]:
    from kernel_ledger.backends.wgpu.adapters import adapters

    return [device for device, _ in adapters()]


def connect(platform: Platform, wanted: str | None) -> Context:
    from kernel_ledger.backends.wgpu.adapters import choose
    from kernel_ledger.backends.wgpu.context import Context

    return Context(*choose(wanted))


def compile_only(root: Path, code: Code, steps: Sequence[Dispatch]) -> None:
    """wgpu compiles only on a device, but any will do: its limits are not applied."""
    _any_context().load(root, code).check(steps)


@cache
def _any_context() -> Context:
    return connect("wgpu", None)
