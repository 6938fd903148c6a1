"""Finding a kernel's launch by trying the likely ones on a few telling cases."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.expressions import Expression, parse
from kernel_ledger.core.problems import CheckError
from kernel_ledger.draft import launches
from kernel_ledger.draft.claims import ANY_CLAIM
from kernel_ledger.draft.document import Keys
from kernel_ledger.draft.launches import Grid
from kernel_ledger.draft.probe import Miss, Misses
from kernel_ledger.draft.readings import Reading
from kernel_ledger.draft.runner import DraftRunner
from kernel_ledger.ops.model import Values

MOST_PROBES = 1000
MOST_FAULTS = 12  # each costs a new worker
# Past any tile, and a multiple of none.
_MIDDLING = {1: (40_009,), 2: (67, 131), 3: (35, 67, 19), 4: (3, 37, 41, 11)}
_LONG = 1031
_NOTHING = Miss(math.inf, math.inf)


class Unmeasurable(Exception):
    """There is no device to try anything on."""


@dataclass(frozen=True)
class Found:
    keys: Keys
    works: bool  # or else it only came the closest


def find_launch(runner: DraftRunner, readings: Sequence[Reading]) -> Found:
    search = _Search(runner)
    attempts = []
    for reading in readings:
        if search.spent:
            break
        attempts.append(attempt := _Attempt(search, reading))
        if grid := attempt.smallest_that_works():
            return Found(reading.launched(grid), works=True)
    # The story of a wrong kernel should be about the kernel, so it gets the best launch there is.
    search.probes, search.deadline = 0, math.inf
    for attempt in sorted(attempts, key=lambda attempt: -attempt.furthest):
        grid = attempt.closest()
        if attempt.fits:
            return Found(attempt.reading.launched(grid), works=False)
    return Found(readings[0].launched(readings[0].likeliest), works=False)


class _Search:
    def __init__(self, runner: DraftRunner) -> None:
        self.runner = runner
        self.probes = self.faults = 0
        self.deadline = math.inf

    @property
    def spent(self) -> bool:
        late = time.monotonic() > self.deadline
        return late or self.probes >= MOST_PROBES or self.faults >= MOST_FAULTS

    def misses(
        self, contract: Contract, cases: tuple[Case, ...], budget: float
    ) -> Sequence[Miss] | None:
        """None where the arguments don't fit, which no other grid would mend."""
        found = self.runner.probe(contract, cases, budget)
        self.probes += 1
        self.deadline = min(self.deadline, time.monotonic() + self.runner.options.seconds)
        if isinstance(found, Misses):
            return found.misses
        for problem in found.problems:
            if problem.fault == "coverage":
                raise Unmeasurable(problem.message)
            if problem.fault == "runner":
                raise CheckError(problem.message, fault="runner")
        # A fault at a line of the source is the compiler's, and no launch will mend it.
        compiled = not any(record.evidence.line for record in found.records)
        self.faults += 1 if compiled else MOST_FAULTS
        return None if found.problems else [_NOTHING]


class _Attempt:
    """One reading, under one grid after another."""

    def __init__(self, search: _Search, reading: Reading) -> None:
        self.search = search
        self.reading = reading
        self.fits, self.hopeless = True, False
        self.furthest = 0  # the most cases that any grid got right in a row
        self.contract = search.runner.contract({**reading.launched(reading.likeliest), **ANY_CLAIM})
        self.cases = _telling_cases(self.contract)
        # A grid that is too small is harmless, and one that is too large may not be.
        self.grids = sorted(launches.grids(reading.op, reading.block), key=self._size)

    def smallest_that_works(self) -> Grid | None:
        first = self.reading.likeliest
        if not self._works(first):
            return next((grid for grid in self.grids if grid != first and self._works(grid)), None)
        if self._works(launches.SINGLE):
            return first  # It strides over any grid, so the smallest would only be the slowest.
        alike = [grid for grid in self.grids if grid.spans == first.spans]
        smaller = [grid for grid in alike if self._size(grid) < self._size(first)]
        return next(filter(self._works, smaller), first)

    def closest(self) -> Grid:
        best = self.reading.likeliest
        misses = self._misses(best, math.inf)
        least = sum(miss.loss for miss in misses)
        covers = not self._blind and misses[0].unwritten < 0.5
        for grid in self.grids:
            loss = sum(miss.loss for miss in self._misses(grid, least))
            smaller = covers and grid.spans == best.spans and self._size(grid) < self._size(best)
            if loss < least - 0.01 or (smaller and loss <= least):
                best, least = grid, loss
        return best

    @property
    def _blind(self) -> bool:
        """Whether the output starts with no poison to show what is unwritten."""
        return bool(self.contract.inplace or self.contract.zeroed)

    def _works(self, grid: Grid) -> bool:
        if self.hopeless:
            return False
        misses = self._misses(grid, 0)
        self.furthest = max(self.furthest, sum(not miss.loss for miss in misses))
        self.hopeless = self._rules_out_every_grid(misses[0])
        return not misses[-1].loss

    def _rules_out_every_grid(self, miss: Miss) -> bool:
        """More workgroups won't mend what these write, unless they know of each other."""
        if self._blind or miss.stray or self.reading.source.mentions("gridDim|num_workgroups"):
            return False
        return miss.unwritten < 1 and 1 - miss.wrong < (1 - miss.unwritten) / 4

    def _misses(self, grid: Grid, budget: float) -> Sequence[Miss]:
        if self.search.spent or not self.fits:
            return [_NOTHING]
        step = replace(self.contract.steps[0], grid=self._axes(grid))
        misses = self.search.misses(replace(self.contract, steps=(step,)), self.cases, budget)
        self.fits = misses is not None
        return misses or [_NOTHING]

    def _size(self, grid: Grid) -> list[float]:
        axes = self._axes(grid)
        return [math.prod(axis(case.values) for axis in axes) for case in self.cases]

    def _axes(self, grid: Grid) -> tuple[Expression, ...]:
        return tuple(parse(axis).substitute(self.reading.op.let) for axis in grid.axes)


def _telling_cases(contract: Contract) -> tuple[Case, ...]:
    """Every axis of some length; each one long by itself, which shows its step; and all short."""
    op, cases = contract.op, Cases(contract)
    lengths = _MIDDLING.get(len(op.sizes)) or (*[2] * (len(op.sizes) - 4), *_MIDDLING[4])
    middling = dict(zip(op.sizes, lengths, strict=True))
    long = [{**op.small, size: _LONG} for size in op.sizes]
    shapes: list[Values] = [middling, *long, op.small, dict.fromkeys(op.sizes, 1)]
    found: dict[str, Case] = {}
    for shape in shapes:
        for choice in (cases.choices[0], cases.choices[-1]):
            found |= {case.label: case for case in cases.of(UNIFORM, [shape], [choice])[:1]}
    return tuple(found.values())
