"""Judging the hard cases, and finding the smallest that fails."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.numeric import ABSOLUTE, numeric_claims
from kernel_ledger.claims.stress import Stress, vouching
from kernel_ledger.claims.stress.bound import Allowance, Conditioning, largest
from kernel_ledger.core import intervals
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.errors import ErrorMetrics
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Observation, Tally


class StressJudge(Judge[Stress]):
    def __init__(self, claims: Sequence[Stress], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        (self._tally,) = self.tallies.values()
        self._shrinking = False  # then cases count for the story, and not for the figure
        self._usual: dict[str, dict[str, float]] = {}  # outputs' sizes, by an ordinary case's label

    def observe(self, result: CaseResult) -> None:
        if not result.planned.stress:
            return
        tally, case = self._tally, result.case
        allowed = {name: self._allowance(name, case) for name in self.contract.op.outputs}
        bound = Conditioning(result.reference, case, result.seen, result.expected, allowed)
        for one in result.observations():
            metrics = ErrorMetrics.of(self.contract, one.output)
            errors = metrics.errors(ABSOLUTE, one.got.ravel(), one.expected.ravel())
            shares = bound.shares(one.output, errors, min(tally.figure or 0, tally.claim.bound))
            place = int(shares.argmax())
            if self._shrinking:
                tally.note(case, tally.claim.holds(shares[place]))
            else:
                tally.add(case, float(shares[place]), one, _plainest(one, shares, place))

    def finish(self) -> None:
        tally, cases, self._shrinking = self._tally, self.runner.cases, True
        if not tally.holds and tally.case and tally.element:
            for case in cases.points(tally.element.inputs) or cases.shrunk(tally.case):
                self.runner.clock.progress(case.label)
                self.runner.run(Planned(case, "family", stress=True))
                if not tally.outcomes.get(case.label, (case, True))[1]:
                    break

    def evidence(self, tally: Tally) -> dict[str, object]:
        return {
            "reference": self.runner.reference.description,
            "ranges": {name: self._domain(name) for name in self.contract.inputs},
            "detail": None if tally.holds else self._domain_advice(tally),
        }

    def _allowance(self, output: str, case: Case) -> Allowance:
        own = numeric_claims(self.contract, output)
        claims = own or vouching(self.contract, {k.name: k for k in self.runner.job.others}, output)
        dtype = self.contract.dtypes[output]
        allowed = Allowance.of(claims, dtype, lambda: self._usual_sizes(case)[output])
        # That another kernel is exact says no more of this one than their parity does.
        return allowed if own else replace(allowed, exact=False)

    def _usual_sizes(self, case: Case) -> dict[str, float]:
        runner, sizes = self.runner, case.sizes
        if self.contract.op.pointwise:  # one value is no sample, and any length will do
            sizes = max(runner.cases.stated, key=lambda one: one.work).sizes
        usual = Case(sizes, case.params)
        if usual.label not in self._usual:
            _, seen = runner.reference.encode(runner.maker.make(usual), usual.values)
            expected = runner.reference.expected(seen, usual.values)
            self._usual[usual.label] = {k: float(largest(np.abs(v))) for k, v in expected.items()}
        return self._usual[usual.label]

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
