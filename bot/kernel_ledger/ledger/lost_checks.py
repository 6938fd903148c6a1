"""The loosenings that only a measurement can show."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase

from kernel_ledger.contracts.loosening import Change
from kernel_ledger.core.includes import Function
from kernel_ledger.core.words import number, some
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.records import Finding, KernelRecord, Loosening, Results, Trace

_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".csv", ".py")


def lost_checks(plan: Plan, results: Results) -> Iterator[Loosening]:
    """Nothing tells a later kernel from the one that a reviewer saw, so each names its revision."""
    excuses = {(trace.kernel, trace.device): trace for trace in results.base_traces}
    # A kernel that is refused is not compared with the base's, so nothing could excuse its gaps.
    refused = {(one.kernel, one.device) for one in results.records if one.result == "fail"}
    for trace in results.traces:
        if change := plan.change_of(trace.kernel):
            if (key := (trace.kernel, trace.device)) not in refused:
                yield from _gaps(plan, change, trace, excuses.get(key))
            yield from _reference_data(plan, change, trace)
            yield from _build_data(plan, change, trace)
    for record in results.base_records:
        missed = record.result == "fail" and record.measured is not None
        if missed and (change := plan.change_of(record.kernel)):
            yield _at(plan, change, record.claim, _missed(record))


def _at(plan: Plan, change: Change, key: str, reason: str) -> Loosening:
    revision = plan.head.revisions[change.new.name]
    return Loosening(Finding.at(change.new, reason, key), f"measured {key}", revision)


def _missed(record: KernelRecord) -> str:
    evidence = record.evidence
    story = evidence.detail if record.kind.counts_faults else None
    if worst := evidence.worst:
        got, expected = number(worst.got, 9), number(worst.expected, 9)
        story = f"{story or f'it gives {got}, not {expected}'}, at {worst.case}"
    return (
        f"the base's cases, which this contract no longer draws, refuse it on {record.device}: "
        + "; ".join(filter(None, [record.kind.worded_miss(record), story]))
    )


def _gaps(plan: Plan, change: Change, trace: Trace, excuse: Trace | None) -> Iterator[Loosening]:
    """A gap is lost ground unless the base's kernel was seen to have it too."""
    if not plan.is_revised(trace.kernel):
        return
    if lost := [case for case in trace.left_out if not excuse or case not in excuse.left_out]:
        reason = f"{trace.device} can't launch cases that it could on the base: {some(lost)}"
        yield _at(plan, change, "grid", reason)
    if lost := [name for name in trace.unguarded if not excuse or name not in excuse.unguarded]:
        yield _at(plan, change, "source", f"{', '.join(lost)} can no longer be given a guard band")


def _reference_data(plan: Plan, change: Change, trace: Trace) -> Iterator[Loosening]:
    contract = change.new
    reach = plan.head.read.reach(contract.judging_code, contract.code.pythonpath)
    depended = _depended(plan, change)
    # A library may read a file unseen, and one that is gone is not opened at all.
    unseen = depended | plan.deleted_files
    named = {path for path in unseen if any(_names(text, path) for text in reach.strings)}
    folders = {posixpath.dirname(path) for path in trace.reference_opened} - {""}
    gone = {p for p in depended if posixpath.dirname(p) in folders and not plan.head.has(p)}
    for path in sorted({*trace.reference_opened, *named, *gone}.difference(reach.modules)):
        if plan.differs(path):
            finding = Finding.at(contract, f"{path} changed, and the reference reads it", "op")
            yield Loosening(finding, path, plan.head.read.hasher.stamp(path))


def _build_data(plan: Plan, change: Change, trace: Trace) -> Iterator[Loosening]:
    """A script's settings choose the code that is built, as `defines` do."""
    contract, hasher = change.new, plan.head.read.hasher
    for key, script in vars(contract.code.options).items():
        if isinstance(script, Function):
            read = {*trace.opened, *_depended(plan, change)}.difference(
                hasher.sources(contract),
                trace.reference_opened,
                plan.head.read.reach((script,), contract.code.pythonpath).modules,
            )
            for path in sorted(p for p in read if p.endswith(_SETTINGS) and plan.differs(p)):
                finding = Finding.at(contract, f"{path} changed, and `{key}` may read it", key)
                yield Loosening(finding, path, hasher.stamp(path))


def _depended(plan: Plan, change: Change) -> set[str]:
    """The files in `depends`, and those that the base's entries saw the kernel read."""
    entries = (plan.baseline.ledger.get(d, change.old.name) for d in plan.baseline.ledger.devices)
    return {
        path
        for snapshot, one in ((plan.baseline, change.old), (plan.head, change.new))
        for pattern in one.depends
        for path in snapshot.tree.glob(pattern)
    }.union(*(entry.opened for entry in entries if entry))


def _names(text: str, path: str) -> bool:
    """Whether a string is a file's name, or a pattern such as `*.json` that fits it."""
    name = posixpath.basename(text)
    return bool(posixpath.splitext(name)[1].strip(".*")) and fnmatchcase(
        posixpath.basename(path), name
    )
