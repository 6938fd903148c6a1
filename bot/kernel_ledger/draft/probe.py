"""A quick look at a guessed launch, in a worker: is the whole output written, and about right?"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kernel_ledger.backends.base import Context, Program, UnlaunchableError
from kernel_ledger.backends.model import Code
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.inputs import InputMaker
from kernel_ledger.core import floats
from kernel_ledger.core.devices import Device
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.job import Job
from kernel_ledger.engine.launching import NAN, ZERO, Fill, LoadedKernel
from kernel_ledger.engine.reference import Reference
from kernel_ledger.ledger.verdict import Measurement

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


@dataclass(frozen=True)
class Probe:
    cases: tuple[Case, ...]
    budget: float  # it gives up once its losses are greater

    def __call__(self, job: Job, context: Context, clock: Clock) -> Misses:
        kernel = LoadedKernel(job.root, job.contract, _Reusing(context), clock)
        reference = kernel.reference
        maker = InputMaker(job.contract, reference.generate)
        misses: list[Miss] = []
        for case in self.cases:
            clock.progress(case.label)
            misses.append(_miss(kernel, maker, reference, case))
            if sum(miss.loss for miss in misses) > self.budget:
                break
        return Misses(misses=tuple(misses))


def _miss(kernel: LoadedKernel, maker: InputMaker, reference: Reference, case: Case) -> Miss:
    given, seen = reference.encode(maker.make(case), case.values)
    try:
        with kernel.bind(case, given) as bound:
            launch = bound.launch(Fill(ZERO, NAN))
    except UnlaunchableError:
        return Miss(1, 1)
    got, dtype = launch.outputs["out"].ravel(), kernel.contract.dtypes["out"]
    expected = reference.expected(seen, case.values)["out"].ravel()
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
        self.device = context.device

    def load(self, root: Path, code: Code) -> Program:
        if (key := (self.device, root, code)) not in _LOADED:
            _LOADED[key] = self._context.load(root, code)
        return _LOADED[key]

    def healthy(self) -> bool:
        return self._context.healthy()
