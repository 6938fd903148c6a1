"""A quick look at a guessed launch, in a worker: is the whole output written, and about right?"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kernel_ledger.backends.base import Context, Program, UnlaunchableError
from kernel_ledger.contracts.dispatch import Code
from kernel_ledger.core import floats
from kernel_ledger.core.devices import Device
from kernel_ledger.ledger.verdict import Measurement
from kernel_ledger.measure.case import Case
from kernel_ledger.measure.clock import Clock
from kernel_ledger.measure.inputs import InputMaker
from kernel_ledger.measure.job import Job
from kernel_ledger.measure.oracle import Oracle
from kernel_ledger.measure.stage import NAN, ZERO, Fill, Kernel

_TOLERANCE = 0.02  # The full measurement judges accuracy. This only tells a result from rubbish.
_LOADED: dict[tuple[Device, Path, Code], Program] = {}  # for the life of the worker


@dataclass(frozen=True)
class Miss:
    """How one case came out, in shares of the output."""

    unwritten: float
    wrong: float  # of all the elements, so the unwritten ones too
    stray: bool = False  # whether it wrote outside its output

    @property
    def loss(self) -> float:
        return self.unwritten + self.wrong + self.stray


@dataclass(frozen=True)
class Misses(Measurement):
    misses: tuple[Miss, ...] = ()  # for each case that was run


@dataclass(frozen=True, kw_only=True)
class Probe(Job):
    cases: tuple[Case, ...]
    budget: float  # it gives up once its losses are greater

    def run(self, context: Context, clock: Clock) -> Misses:
        kernel = Kernel(self.root, self.contract, _Reusing(context), clock)
        maker, oracle = InputMaker(self.contract), Oracle(self.root, self.contract, clock)
        misses: list[Miss] = []
        for case in self.cases:
            clock.progress(case.label)
            misses.append(_miss(kernel, maker, oracle, case))
            if sum(miss.loss for miss in misses) > self.budget:
                break
        return Misses(misses=tuple(misses))


def _miss(kernel: Kernel, maker: InputMaker, oracle: Oracle, case: Case) -> Miss:
    given, seen = oracle.encode(maker.make(case), case.values)
    try:
        with kernel.stage(case, given) as stage:
            launch = stage.launch(Fill(ZERO, NAN))
    except UnlaunchableError:
        return Miss(1, 1)
    got, dtype = launch.outputs["out"].ravel(), kernel.contract.dtypes["out"]
    expected = oracle.expected(seen, case.values)["out"].ravel()
    tolerance = max(_TOLERANCE, 8 * dtype.roundoff) * dtype.is_float
    allowed = tolerance * (np.abs(expected) + np.median(np.abs(expected)))
    with np.errstate(all="ignore"):
        wrong = ~(np.abs(floats.widened(got) - expected) <= allowed)
    unwritten = wrong & (floats.bits(got) == 2**dtype.bits - 1)
    return Miss(float(unwritten.mean()), float(wrong.mean()), bool(launch.damage))


class _Reusing:
    """A context that loads each source once, however many launches of it are tried."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.device, self.caveat = context.device, context.caveat

    def load(self, root: Path, code: Code) -> Program:
        if (key := (self.device, root, code)) not in _LOADED:
            _LOADED[key] = self._context.load(root, code)
        return _LOADED[key]

    def healthy(self) -> bool:
        return self._context.healthy()
