"""A quick look at a guessed launch, in a worker: is the whole output written, and about right?"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from kernel_ledger.backends.base import Context, Program, UnlaunchableError
from kernel_ledger.contracts.dispatch import Code
from kernel_ledger.core import floats
from kernel_ledger.ledger.verdict import Measurement
from kernel_ledger.measure.case import Case
from kernel_ledger.measure.clock import Clock
from kernel_ledger.measure.inputs import InputMaker
from kernel_ledger.measure.job import Job
from kernel_ledger.measure.oracle import Oracle
from kernel_ledger.measure.stage import NAN, ZERO, Fill, Kernel

_TOLERANCE = 0.02  # The full measurement judges accuracy. This only tells a result from rubbish.


@dataclass(frozen=True)
class Losses(Measurement):
    """For each case that was run: 0 if it came out right, and up to 3."""

    losses: tuple[float, ...] = ()


@dataclass(frozen=True)
class Probe(Job):
    cases: tuple[Case, ...] = ()
    budget: float = 0.0  # it gives up once its losses are greater

    def run(self, context: Context, clock: Clock) -> Losses:
        kernel = Kernel(self.root, self.contract, _Reused(context), clock)
        maker, oracle = InputMaker(self.contract), Oracle(self.root, self.contract, clock)
        losses: list[float] = []
        for case in self.cases:
            clock.progress(case.label)
            losses.append(_loss(kernel, maker, oracle, case))
            if sum(losses) > self.budget:
                break
        return Losses(losses=tuple(losses))


def _loss(kernel: Kernel, maker: InputMaker, oracle: Oracle, case: Case) -> float:
    """The shares of the output that are wrong and unwritten, and 1 for a stray write."""
    given, seen = oracle.encode(maker.make(case), case.values)
    try:
        with kernel.stage(case, given) as stage:
            launch = stage.launch(Fill(ZERO, NAN))
    except UnlaunchableError:
        return 3.0
    got, dtype = launch.outputs["out"].ravel(), kernel.contract.dtypes["out"]
    expected = oracle.expected(seen, case.values)["out"].ravel()
    tolerance = max(_TOLERANCE, 8 * dtype.roundoff) * dtype.is_float
    allowed = tolerance * (np.abs(expected) + np.median(np.abs(expected)))
    with np.errstate(all="ignore"):
        wrong = ~(np.abs(floats.widened(got) - expected) <= allowed)
    unwritten = wrong & (floats.bits(got) == 2**dtype.bits - 1)
    return float(wrong.mean() + unwritten.mean() + bool(launch.damage))


class _Reused:
    """A context that loads each source once, however many launches of it are tried."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.device, self.caveat = context.device, context.caveat

    def load(self, root: Path, code: Code) -> Program:
        return _load(self._context, root, code)

    def healthy(self) -> bool:
        return self._context.healthy()


@cache
def _load(context: Context, root: Path, code: Code) -> Program:
    return context.load(root, code)
