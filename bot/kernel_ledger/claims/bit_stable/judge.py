"""Choosing the cases that are run many times, and comparing their runs."""

from __future__ import annotations

from collections.abc import Sequence

from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.bit_stable import RUNS, BitStable
from kernel_ledger.core import floats
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.running import CaseResult, CaseRunner

# Cases with more work than this are launched twice only, unless they are the smallest.
_MOST_REPEATED, _MOST_REPEATED_ON_A_CPU = 2**28, 2**22
_REPEAT_EVERY = 12  # of the boundary cases


class BitStableJudge(Judge[BitStable]):
    def __init__(self, claims: Sequence[BitStable], runner: CaseRunner) -> None:
        super().__init__(claims, runner)
        most = _MOST_REPEATED_ON_A_CPU if runner.kernel.on_a_cpu else _MOST_REPEATED
        self._most = max(most, min(case.work for case in runner.cases.stated))
        self._boundaries = 0

    def runs_wanted(self, planned: Planned) -> int:
        if planned.origin == "boundary":
            self._boundaries += 1
            return RUNS if self._boundaries % _REPEAT_EVERY == 1 else 1
        affordable = self.runner.job.options.case or planned.case.work <= self._most
        return RUNS if planned.origin == "stated" and affordable else 1

    def observe(self, result: CaseResult) -> None:
        (tally,) = self.tallies.values()
        if result.planned.stress:
            return
        if not (differing := result.differing):
            tally.add(result.case, 0)
            return
        first, other = result.runs[0], differing[0]
        changed = {name: floats.bits(first[name]) != floats.bits(other[name]) for name in first}
        name = next(name for name in changed if changed[name].any())
        one = result.observe(name, other[name], floats.widened(first[name]))
        detail = f"{len(differing)} of {len(result.runs)} runs gave other bytes than the first"
        tally.add(result.case, len(differing), one, int(changed[name].argmax()), detail)
