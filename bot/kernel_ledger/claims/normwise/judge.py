"""Judging each ordinary case's error as a whole."""

from __future__ import annotations

import math
from collections.abc import Sequence

from kernel_ledger.claims.normwise import Normwise
from kernel_ledger.claims.normwise.sizes import GROSS, Sizes, rms
from kernel_ledger.claims.numeric import ABSOLUTE
from kernel_ledger.core import intervals
from kernel_ledger.engine.errors import ErrorMetrics
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Observation, Tally


class NormwiseJudge(Judge[Normwise]):
    def __init__(self, claims: Sequence[Normwise], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        self._sizes = Sizes(runner)
        self._nonzero: set[str] = set()  # outputs, in some case so far

    def observe(self, result: CaseResult) -> None:
        for one in () if result.planned.stress else result.observations():
            for claim in (claim for claim in self.claims if one.output in claim.outputs):
                self._add(self.tallies[claim], one)

    def evidence(self, tally: Tally) -> dict[str, object]:
        inputs = self.contract.inputs
        return {
            "reference": self.runner.reference.description,
            "ranges": {name: intervals.describe(one.range) for name, one in inputs.items()},
            "coverage": "sampled",
        }

    def check_the_claims(self) -> None:
        """One output may well be zero throughout, as the gradient of `floor` is."""
        for claim in (claim for claim in self.claims if self._nonzero.isdisjoint(claim.outputs)):
            names = ", ".join(claim.outputs)
            message = f"this claim is empty: the reference's {names} is never finite and nonzero"
            raise self.contract.error(f"{message}; choose another range", "claims")

    def _add(self, tally: Tally, one: Observation) -> None:
        metrics = ErrorMetrics.of(self.contract, one.output)
        errors = metrics.errors(ABSOLUTE, one.got.ravel(), one.expected.ravel())
        place, size = int(errors.argmax()), rms(one.expected)
        if size:
            self._nonzero.add(one.output)
        error = rms(errors) if errors[place] < math.inf else math.inf
        figure = _over(error, size)
        # Only a figure that would count is worth the reference's time.
        if error < math.inf and figure > min(tally.figure or 0, tally.claim.bound):
            found = self._sizes.of(one)
            figure = _over(error, found.rms)
            if found.vanishes:
                figure *= min(tally.claim.bound / GROSS, 1) or 1
            figure = min(figure, _over(error, found.terms))
        tally.add(one.case, figure, one, place)


def _over(error: float, size: float) -> float:
    return error and (error / size if size else math.inf)
