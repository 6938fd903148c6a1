"""Ledger entries that say more than the measurement does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from kernel_ledger.ledger import diff
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.records import Entry, Finding, KernelRecord, Record, Trace

# How many times better than the measurement an honest figure may be. The last digits of even a
# steady kernel's move with the host's maths library.
_IF_REPEATED, _OTHERWISE = 1.01, 4.0


def forgeries(
    plan: Plan, records: Sequence[KernelRecord], traces: Sequence[Trace]
) -> Iterator[Finding]:
    measured: dict[tuple[str, str, str], list[Record]] = {}
    for record in records:
        measured.setdefault((record.kernel, record.device, record.revision), []).append(record)
    steady = {(trace.kernel, trace.device) for trace in traces if trace.steady}
    for path, entry in (plan.revived | plan.edited).items():
        if not (found := measured.get((entry.kernel, entry.device, entry.revision))):
            continue
        truth = entry.model_copy(update={"records": tuple(found)})
        repeated = (entry.kernel, entry.device) in steady and truth.measured_on == entry.measured_on
        labels = set(_flattering(entry, truth, plan.standing_before(entry), repeated))
        if path in plan.edited:
            said, shown = ({_gist(record) for record in one.records} for one in (entry, truth))
            labels |= {label for label, _, _ in said ^ shown}
        if labels:
            reason = (
                f"its {'edited ' * (path in plan.edited)}entry for {entry.device} differs from the "
                f"measurement in {', '.join(sorted(labels))}; "
                "undo the edit, or write it with `kernel-ledger seed`"
            )
            yield Finding(kernel=entry.kernel, reason=reason, file=path)


def _gist(record: Record) -> tuple[str, float, str]:
    """What an entry vouches for. A figure that belies its own pass vouches for nothing."""
    share = diff.share(record)
    belied = record.result == "pass" and (share is None or not 0 <= share <= 1)
    return record.label, record.bound, "" if belied else record.result


def _flattering(entry: Entry, truth: Entry, before: Entry | None, repeated: bool) -> Iterator[str]:
    """The records that look better than they were measured, and than they stood on the base."""
    found = {record.label: record for record in truth.records}
    earlier = {record.label: record for record in before.records} if before else {}
    for said in entry.records:
        real, old = found.get(said.label), earlier.get(said.label)
        if real is None or said == old:
            continue
        swept = any(one and one.evidence.coverage == "exhaustive" for one in (real, old))
        if (
            (said.evidence.coverage == "exhaustive" and not swept)
            or _rests_on_more(said, real)
            or _has_a_better_figure(said, real, repeated)
        ):
            yield said.label


def _rests_on_more(said: Record, real: Record) -> bool:
    ours, theirs = said.evidence, real.evidence
    return (
        (ours.cases or 0) > 1.25 * (theirs.cases or 0)  # another seed may draw a few more
        or (ours.ranges, ours.reference) != (theirs.ranges, theirs.reference)
        or not (theirs.opened or {}).items() <= (ours.opened or {}).items()
    )


def _has_a_better_figure(said: Record, real: Record, repeated: bool) -> bool:
    if said.measured is None or real.measured is None or said.kind.counts_faults:
        return False
    ours, theirs = (record.evidence.worst for record in (said, real))
    same_case = not (ours and theirs) or ours.case == theirs.case
    if not same_case and said.evidence.coverage != real.evidence.coverage == "exhaustive":
        return False  # a sweep may find what no sample does
    factor = said.kind.jitter or (_IF_REPEATED if repeated and same_case else _OTHERWISE)
    return said.kind.badness(said.measured) * factor < said.kind.badness(real.measured)
