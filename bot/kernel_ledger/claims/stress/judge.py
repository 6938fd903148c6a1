"""Judging the hard cases, and finding the smallest that fails."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.stress import Stress
from kernel_ledger.claims.stress.advice import DomainAdvice, domain_of
from kernel_ledger.claims.stress.allowances import StressBound
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Observation, Tally
from kernel_ledger.ledger.records import Finding


class StressJudge(Judge[Stress]):
    def __init__(self, claims: Sequence[Stress], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        (self._tally,) = self.tallies.values()
        self._shrinking = False  # then cases count for the story, and not for the figure
        self._bound = StressBound(runner)
        self._advice = DomainAdvice(runner)

    def observe(self, result: CaseResult) -> None:
        self._advice.observe(result)
        if not result.planned.stress:
            return
        tally, case = self._tally, result.case
        for one, shares in self._bound.shares(result, min(tally.figure or 0, tally.claim.bound)):
            place = int(shares.argmax())
            if not tally.claim.holds(shares[place]):
                self._advice.missed(one, shares > tally.claim.bound)
            if self._shrinking:
                tally.note(case, tally.claim.holds(shares[place]))
            else:
                tally.add(case, float(shares[place]), one, _plainest(one, shares, place))

    def finish(self) -> None:
        tally, cases, self._shrinking = self._tally, self.runner.cases, True
        if not tally.holds and tally.case:
            points = cases.points(tally.element.inputs) if tally.element else []
            for case in points or cases.shrunk(tally.case):
                self.runner.run(Planned(case, "family", stress=True))
                if not tally.outcomes.get(case.label, (case, True))[1]:
                    break

    def evidence(self, tally: Tally) -> dict[str, object]:
        return {
            "reference": self.runner.reference.description,
            "ranges": {name: domain_of(self.contract, name) for name in self.contract.inputs},
            "detail": "; ".join(filter(None, [tally.detail, self._advice.for_a_miss()])) or None,
        }

    def warnings(self) -> Iterator[Finding]:
        return self._advice.warnings()


def _plainest(observation: Observation, shares: Array, place: int) -> int:
    """Among infinitely wrong elements, the one whose inputs are nearest to 1 in size."""
    if shares[place] < math.inf or not observation.aligned:
        return place
    places = np.flatnonzero(shares == math.inf)
    sizes = [
        np.abs(array.ravel()[places]).astype(np.float64) for array in observation.aligned.values()
    ]
    with np.errstate(all="ignore"):
        return int(places[np.sum([np.maximum(size, 1 / size) for size in sizes], axis=0).argmin()])
