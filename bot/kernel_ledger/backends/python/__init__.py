"""Kernels that a Python function launches: NumPy on the CPU, and Triton or cuBLAS on a GPU."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kernel_ledger.backends.base import NoDeviceError
from kernel_ledger.backends.cuda.discovery import choose, gpus
from kernel_ledger.backends.python.declarations import signatures
from kernel_ledger.backends.python.program import PythonProgram
from kernel_ledger.contracts.dispatch import Code, Dispatch
from kernel_ledger.core.devices import Device, Platform

__all__ = ["compile_only", "connect", "devices", "signatures"]


@dataclass(frozen=True)
class PythonContext:
    device: Device
    ordinal: int = 0
    caveat: None = None

    def load(self, root: Path, code: Code) -> PythonProgram:
        return PythonProgram(root, code, self.ordinal)

    def healthy(self) -> bool:
        """Whether the device is still there.

        A program has a context of its own, and makes the known-answer launch as it opens and
        as it closes.
        """
        try:
            return self.device in devices(self.device.platform or "python-cpu")
        except NoDeviceError:
            return False


def devices(platform: Platform) -> list[Device]:
    python = "Python {}.{}.{}".format(*sys.version_info)
    if platform == "python-cuda":
        return gpus(platform, python)
    return [Device(slug=platform, name="CPU", compiler=f"{python}, NumPy {np.__version__}")]


def connect(platform: Platform, wanted: str | None) -> PythonContext:
    found = devices(platform)
    # `--device` picks a GPU. The CPU kernel that it is compared with must still run.
    ordinal = choose(found, wanted) if platform == "python-cuda" else 0
    return PythonContext(found[ordinal], ordinal)


def compile_only(root: Path, code: Code, steps: Sequence[Dispatch]) -> None:
    with closing(PythonProgram(root, code, ordinal=None)) as program:
        program.bind(steps, {})
