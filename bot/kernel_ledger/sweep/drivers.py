"""How a back end can speed a sweep up. It names a module that meets one of these."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, cast

from kernel_ledger.cases.case import Case
from kernel_ledger.contracts.model import Contract
from kernel_ledger.engine.launching import BoundCase, LoadedKernel
from kernel_ledger.sweep.space import Findings, Launches, Report, Space


class DeviceSweep(Protocol):
    def run(self, case: Case, report: Report) -> Findings: ...

    def close(self) -> None: ...


class Judging(Protocol):
    """Makes the inputs and judges the outputs on the device."""

    BLOCK: int  # the best length for a launch
    GpuSweep: Callable[[Path, LoadedKernel, Space, Case], DeviceSweep]

    def can_judge(self, kernel: LoadedKernel) -> bool: ...


class Filling(Protocol):
    """Makes the inputs on the device, for the host to judge the outputs."""

    def can_fill(self, contract: Contract) -> bool: ...

    def launches(self, bound: BoundCase, space: Space) -> Launches: ...


def judging(kernel: LoadedKernel) -> Judging | None:
    name = kernel.contract.code.backend.judging_module
    driver = cast(Judging, importlib.import_module(name)) if name else None
    return driver if driver and driver.can_judge(kernel) else None


def filling(contract: Contract) -> Filling | None:
    name = contract.code.backend.filling_module
    driver = cast(Filling, importlib.import_module(name)) if name else None
    return driver if driver and driver.can_fill(contract) else None
