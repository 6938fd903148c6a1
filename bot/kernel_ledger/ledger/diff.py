"""Measured records beside those that stood before."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kernel_ledger.core.devices import Device
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.records import KernelRecord, Record, Results


class Row(NamedTuple):
    after: KernelRecord
    before: Record | None = None
    stale: bool = False  # `before` was measured at another revision than the baseline's

    @property
    def share(self) -> float | None:
        return share(self.after)

    @property
    def changed(self) -> bool:
        old, new = self.before, self.after
        if old is None or (old.bound, old.result) != (new.bound, new.result):
            return True
        if old.measured is None or new.measured is None:
            return old.measured != new.measured
        return not math.isclose(old.measured, new.measured, rel_tol=1e-3)


class ClaimChange(NamedTuple):
    """A claim that is new, gone, or has another bound. None stands for no claim."""

    kernel: str
    label: str
    before: float | None
    after: float | None


class DriverChange(NamedTuple):
    before: Device
    after: Device


def share(record: Record) -> float | None:
    """How much of its claim a record uses. Above 1, it is a miss."""
    if record.measured is None:
        return None
    used, allowed = map(record.kind.badness, (record.measured, record.bound))
    return (used / allowed if allowed else math.inf) if used else 0.0


def rows(plan: Plan, records: Iterable[KernelRecord]) -> tuple[Row, ...]:
    found = []
    for record in records:
        name = plan.former_names.get(record.kernel, record.kernel)
        if entry := plan.baseline.ledger.get(record.device, name):
            before = next((r for r in entry.records if r.label == record.label), None)
            found.append(Row(record, before, entry.revision != plan.baseline.revisions.get(name)))
        else:
            found.append(Row(record))
    return worst_first(found)


def between(first: Results, second: Results) -> tuple[tuple[Row, ...], list[KernelRecord]]:
    """Two result files' records in pairs, and the records that only the first has.

    A record pairs with one of the same device, or else of the only device that measured it.
    """
    earlier: dict[tuple[str, str], list[KernelRecord]] = {}
    for record in first.records:
        earlier.setdefault((record.kernel, record.label), []).append(record)
    found = []
    paired: set[int] = set()
    for record in second.records:
        candidates = earlier.get((record.kernel, record.label), [])
        same = [old for old in candidates if old.device == record.device or len(candidates) == 1]
        found.append(
            Row(record, same[0], same[0].revision != record.revision) if same else Row(record)
        )
        paired.update(map(id, same[:1]))
    return worst_first(found), [record for record in first.records if id(record) not in paired]


def worst_first(found: Iterable[Row]) -> tuple[Row, ...]:
    return tuple(sorted(found, key=lambda row: (row.after.result != "fail", -(row.share or 0))))


def claim_changes(plan: Plan) -> tuple[ClaimChange, ...]:
    found = []
    for name, new in plan.head.contracts.items():
        old = plan.baseline.contracts.get(plan.former_names.get(name, name))
        if old and old.claims != new.claims:
            before, after = ({c.label: c.bound for c in one.claims} for one in (old, new))
            labels = [label for label in before | after if before.get(label) != after.get(label)]
            found += [
                ClaimChange(name, label, before.get(label), after.get(label)) for label in labels
            ]
    return tuple(found)


def driver_changes(before: Iterable[Device], after: Sequence[Device]) -> tuple[DriverChange, ...]:
    pairs = dict.fromkeys((old, new) for old in before for new in after if old.slug == new.slug)
    return tuple(
        DriverChange(old, new)
        for old, new in pairs
        if (old.driver, old.compiler) != (new.driver, new.compiler)
    )
