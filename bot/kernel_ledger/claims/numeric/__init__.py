"""`max_absolute`, `max_relative` and `max_ulp`: the worst error against the reference."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernel_ledger.claims.base import Claim, Statement
from kernel_ledger.core.fields import Bounds
from kernel_ledger.core.scope import known
from kernel_ledger.core.validation import at

if TYPE_CHECKING:
    from kernel_ledger.contracts.loosening import Change
    from kernel_ledger.contracts.model import Contract

METRICS = ABSOLUTE, RELATIVE, ULP = ("max_absolute", "max_relative", "max_ulp")
PREFERRED_WITHIN = 1e-3


@dataclass(frozen=True, kw_only=True)
class Numeric(Claim):
    """`name` is the metric."""

    outputs: tuple[str, ...]
    floor: float = 1.0  # the least divisor of a relative error

    names = METRICS
    keys = {
        ABSOLUTE: (Bounds | None, "The worst |out − ref|."),
        RELATIVE: (Bounds | None, "The same, over max(|ref|, floor)."),
        ULP: (Bounds | None, "The same, in units in the last place."),
    }
    judge = f"{__name__}.judge:NumericJudge"

    @classmethod
    def read(cls, statement: Statement) -> Iterator[Claim]:
        outputs = statement.outputs
        unclaimed = set(outputs)
        for metric in METRICS:
            floor = statement.kernel.relative_floor if metric == RELATIVE else 1.0
            for name, bound in sorted((statement.claims[metric] or {}).items()):
                with at(metric, name):
                    covered = tuple(outputs) if name == "*" else (known("output", name, outputs),)
                unclaimed.difference_update(covered)
                yield cls(
                    metric, bound, None if name == "*" else name, outputs=covered, floor=floor
                )
        # Integers must be exact whatever is claimed, and need a record that says so.
        for name in sorted(name for name in unclaimed if not outputs[name].is_float):
            yield cls(ABSOLUTE, 0.0, name if len(outputs) > 1 else None, outputs=(name,))

    def bounded(self, kernels: Mapping[str, Contract]) -> tuple[str, ...]:
        return self.outputs

    @property
    def metric(self) -> str:
        return self.name

    @classmethod
    def makes_preferred(cls, contract: Contract) -> bool:
        outputs = contract.op.outputs
        claims = [tightest(contract, m, name) for m in (ABSOLUTE, RELATIVE) for name in outputs]
        return all(c and c.bound <= PREFERRED_WITHIN and c.floor <= 1 for c in claims)

    def weakened(self, change: Change) -> str | None:
        found = [tightest(change.new, self.name, output) for output in self.outputs]
        later = [claim for claim in found if claim]
        if len(later) < len(found):
            return self.removed
        reasons = [self.raised(max(claim.bound for claim in later))]
        if (floor := max(claim.floor for claim in later)) > self.floor:
            reasons.append(f"relative_floor was raised from {self.floor:g} to {floor:g}")
        return ", and ".join(filter(None, reasons)) or None


def numeric_claims(contract: Contract, output: str | None = None) -> list[Numeric]:
    claims = (claim for claim in contract.claims if isinstance(claim, Numeric))
    return [claim for claim in claims if output is None or output in claim.outputs]


def tightest(contract: Contract, metric: str, output: str) -> Numeric | None:
    claims = (claim for claim in numeric_claims(contract, output) if claim.name == metric)
    return min(claims, key=lambda claim: claim.bound, default=None)
