"""The devices that a Python kernel's arrays can live on."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kernel_ledger.backends.base import NoDeviceError
from kernel_ledger.backends.cuda.discovery import choose, gpus
from kernel_ledger.backends.dispatch import Dispatch
from kernel_ledger.backends.model import Code
from kernel_ledger.backends.python import ON_CPU, ON_GPU
from kernel_ledger.backends.python.declarations import signatures
from kernel_ledger.backends.python.program import PythonProgram
from kernel_ledger.core.devices import Device, Platform, is_on

__all__ = ["compile_only", "connect", "devices", "signatures"]


@dataclass(frozen=True)
class PythonContext:
    device: Device
    ordinal: int = 0

    def load(self, root: Path, code: Code) -> PythonProgram:
        return PythonProgram(root, code, self.ordinal)

    def healthy(self) -> bool:
        """Whether the device is still there.

        A program has a context of its own, and makes the known-answer launch as it opens and
        as it closes.
        """
        try:
            return self.device in devices(ON_GPU if is_on(self.device.slug, ON_GPU) else ON_CPU)
        except NoDeviceError:
            return False


def devices(platform: Platform) -> list[Device]:
    python = "Python {}.{}.{}".format(*sys.version_info)
    if platform == ON_GPU:
        return gpus(platform, python)
    return [Device(slug=platform, name="CPU", compiler=f"{python}, NumPy {np.__version__}")]


def connect(platform: Platform, wanted: str | None) -> PythonContext:
    found = devices(platform)
    # `--device` picks a GPU. The CPU kernel that it is compared with must still run.
    ordinal = choose(found, wanted) if platform == ON_GPU else 0
    return PythonContext(found[ordinal], ordinal)


def compile_only(root: Path, code: Code, steps: Sequence[Dispatch]) -> None:
    with closing(PythonProgram(root, code, ordinal=None)) as program:
        program.bind(steps, {})
