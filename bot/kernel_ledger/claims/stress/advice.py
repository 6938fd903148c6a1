"""Saying when a `domain` may be too wide. The default is, and its author may never have seen it."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.sampling import ValueSet
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import intervals
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.engine.tally import Observation
from kernel_ledger.ledger.records import Finding
from kernel_ledger.ops.catalogue import is_catalogued


class DomainAdvice:
    def __init__(self, runner: CaseRunner) -> None:
        self.runner = runner
        self.contract = contract = runner.contract
        # Closed, since stress goes to the very end of a domain that is no more than the range.
        self._ranges = {
            name: ValueSet(contract.dtypes[name], one.range, closed=True)
            for name, one in contract.inputs.items()
            if contract.op.inputs[name].role in ("data", "gradient")
        }
        self._suspect: str | None = None  # an input that was outside its range at a miss
        self._missed_inside = False
        # Where the catalogue gives NaN, as for the root of a negative number, it means to.
        self._own = not is_catalogued(contract.op)
        self._undefined: tuple[Case, str] | None = None  # the smallest case, and its output

    def observe(self, result: CaseResult) -> None:
        """Look for a reference that is NaN on finite inputs."""
        if not self._own or (self._undefined and self._undefined[0].work <= result.case.work):
            return
        for output, expected in result.expected.items():
            if (undefined := np.isnan(expected)).any():
                odd = [self._per_result(~np.isfinite(one)) for one in result.seen.values()]
                if (undefined.ravel() & ~np.any(odd, axis=0)).any():
                    self._undefined = result.case, output

    def warnings(self) -> Iterator[Finding]:
        if self._undefined:
            case, output = self._undefined
            reason = (
                f"the reference's {output} is NaN on finite inputs inside the domain, where stress "
                f"can judge nothing (--case {case.label}); mend it, or narrow the `domain`"
            )
            yield Finding.at(self.contract, reason, "op")

    def missed(self, one: Observation, wrong: Array) -> None:
        """`wrong` marks the flat elements that are past the stress bound."""
        excused = np.zeros_like(wrong)
        for name, values in self._ranges.items():
            outside = wrong & self._per_result(~values.holds(one.inputs[name]))
            stated = self.contract.inputs[name]
            if outside.any() and not intervals.covers(stated.range, stated.domain):
                self._suspect = self._suspect or name
                excused |= outside
        self._missed_inside |= bool((wrong & ~excused).any())

    def for_a_miss(self) -> str | None:
        """Nothing for a kernel that is wrong inside its range too, as no domain would help it."""
        if not self._suspect or self._missed_inside or not is_accurate(self.runner):
            return None
        return (
            f"the contract lets callers pass {self._suspect} in "
            f"{domain_of(self.contract, self._suspect)}; "
            "if they never pass values like these, narrow its `domain`"
        )

    def _per_result(self, marked: Array) -> Array:
        """Which flat results the marked elements of an input may bear on."""
        return marked.ravel() if self.contract.op.pointwise else np.array([marked.any()])


def is_accurate(runner: CaseRunner) -> bool:
    """Whether the numeric claims were measured, and hold so far."""
    tallies = (tally for judge in runner.judges for tally in judge.tallies.values())
    return all(
        tally.holds for tally in tallies if not tally.claim.others and tally.claim.bounded({})
    )


def domain_of(contract: Contract, name: str) -> str:
    """As far as the dtype reaches. An infinite end stands for infinity itself."""
    dtype = contract.dtypes[name]

    def held(end: float) -> float:
        return end if math.isinf(end) else min(max(end, dtype.lowest), dtype.largest)

    domain = contract.inputs[name].domain
    return intervals.describe(tuple((held(low), held(high)) for low, high in domain), "]")
