"""Judging the hard cases, and finding the smallest that fails."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.stress import Stress
from kernel_ledger.claims.stress.allowances import StressBound
from kernel_ledger.core import intervals
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Observation, Tally


class StressJudge(Judge[Stress]):
    def __init__(self, claims: Sequence[Stress], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        (self._tally,) = self.tallies.values()
        self._shrinking = False  # then cases count for the story, and not for the figure
        self._bound = StressBound(runner)

    def observe(self, result: CaseResult) -> None:
        if not result.planned.stress:
            return
        tally, case = self._tally, result.case
        for one, shares in self._bound.shares(result, min(tally.figure or 0, tally.claim.bound)):
            place = int(shares.argmax())
            if self._shrinking:
                tally.note(case, tally.claim.holds(shares[place]))
            else:
                tally.add(case, float(shares[place]), one, _plainest(one, shares, place))

    def finish(self) -> None:
        tally, cases, self._shrinking = self._tally, self.runner.cases, True
        if not tally.holds and tally.case and tally.element:
            for case in cases.points(tally.element.inputs) or cases.shrunk(tally.case):
                self.runner.run(Planned(case, "family", stress=True))
                if not tally.outcomes.get(case.label, (case, True))[1]:
                    break

    def evidence(self, tally: Tally) -> dict[str, object]:
        return {
            "reference": self.runner.reference.description,
            "ranges": {name: self._domain(name) for name in self.contract.inputs},
            "detail": None if tally.holds else self._domain_advice(tally),
        }

    def _domain(self, name: str) -> str:
        """As far as the dtype reaches. An infinite end stands for infinity itself."""
        dtype = self.contract.dtypes[name]

        def held(end: float) -> float:
            return end if math.isinf(end) else min(max(end, dtype.lowest), dtype.largest)

        domain = self.contract.inputs[name].domain
        return intervals.describe(tuple((held(low), held(high)) for low, high in domain), "]")

    def _domain_advice(self, tally: Tally) -> str | None:
        """The default domain is wide, and its author may never have thought of it."""
        for name, value in tally.element.inputs.items() if tally.element else ():
            if not intervals.in_range(value, self.contract.inputs[name].range):
                return (
                    f"the contract lets callers pass {name} in {self._domain(name)}; "
                    "if they never pass values like this one, narrow its `domain`"
                )
        return None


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
