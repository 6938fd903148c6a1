"""`max_absolute`, `max_relative` and `max_ulp`: the worst error against the reference."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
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
    floors: tuple[tuple[str, float], ...] = ()  # of the outputs that have their own

    names = METRICS
    keys = {
        ABSOLUTE: (Bounds | None, "The worst |out − ref|."),
        RELATIVE: (Bounds | None, "The same, over max(|ref|, floor)."),
        ULP: (Bounds | None, "The same, in units in the last place."),
    }
    judge = f"{__name__}.judge:NumericJudge"

    @classmethod
    def read(cls, statement: Statement) -> Iterator[Claim]:
        outputs, op, floors = statement.outputs, statement.contract.op, _floors(statement)
        stated = {metric: dict(statement.claims[metric] or {}) for metric in METRICS}
        named = {name for bounds in stated.values() for name in bounds}
        for name, one in op.outputs.items():
            if one.tolerance and name not in named and not outputs[name].is_float:
                stated[ABSOLUTE][name] = float(one.tolerance)
        # A bound for all outputs is meant for floats, so it leaves integers their own tolerance.
        tolerant = {name for bounds in stated.values() for name, bound in bounds.items() if bound}
        rest = tuple(k for k, dtype in outputs.items() if dtype.is_float or k not in tolerant)

        unclaimed = set(outputs)
        for metric in METRICS:
            for name, bound in sorted(stated[metric].items()):
                with at(metric, name):
                    covered = rest if name == "*" else (known("output", name, outputs),)
                unclaimed.difference_update(covered)
                usual = floors.get("*", 1.0) if metric == RELATIVE else 1.0
                own = tuple((k, floors[k]) for k in covered if k in floors and metric == RELATIVE)
                if covered:
                    subject = None if name == "*" else name
                    yield cls(metric, bound, subject, outputs=covered, floor=usual, floors=own)
        # Integers must be exact whatever is claimed, and `valid` must hold. Each needs a record.
        for name in sorted(unclaimed):
            if op.outputs[name].valid or not outputs[name].is_float:
                yield cls(ABSOLUTE, 0.0, name if len(outputs) > 1 else None, outputs=(name,))

    def on(self, output: str) -> Numeric:
        """With that output's floor."""
        floors = dict(self.floors)
        return replace(self, floor=floors[output]) if output in floors else self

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
        for output, claim in zip(self.outputs, later, strict=True):
            if claim.floor > (floor := self.on(output).floor):
                reasons.append(f"relative_floor was raised from {floor:g} to {claim.floor:g}")
            # The bound may be no higher, where the earlier one left integers exact.
            if tolerances(change.new, output) and not tolerances(change.old, output):
                reasons.append(f"the integers of {output} need no longer be exact")
        return ", and ".join(dict.fromkeys(filter(None, reasons))) or None


def _floors(statement: Statement) -> Mapping[str, float]:
    floors = statement.kernel.relative_floor
    for name in floors.keys() - {"*"}:
        with at("relative_floor", name):
            known("output", name, statement.outputs)
    return floors


def tolerances(contract: Contract, output: str) -> list[Numeric]:
    """The claims that name an output of integers, if they let it differ from the reference's."""
    if contract.dtypes[output].is_float:
        return []
    named = [claim for claim in numeric_claims(contract, output) if claim.subject == output]
    return named if all(claim.bound for claim in named) else []


def numeric_claims(contract: Contract, output: str | None = None) -> list[Numeric]:
    claims = [claim for claim in contract.claims if isinstance(claim, Numeric)]
    return claims if output is None else [c.on(output) for c in claims if output in c.outputs]


def tightest(contract: Contract, metric: str, output: str) -> Numeric | None:
    claims = (claim for claim in numeric_claims(contract, output) if claim.name == metric)
    return min(claims, key=lambda claim: claim.bound, default=None)
