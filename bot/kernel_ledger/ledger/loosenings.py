"""Everything in a change that needs a maintainer's approval, and whether a review covers it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from kernel_ledger.contracts.comparison import Comparison
from kernel_ledger.contracts.loosening import Change, waivers
from kernel_ledger.core.devices import Device
from kernel_ledger.core.fingerprint import digest
from kernel_ledger.ledger import settings
from kernel_ledger.ledger.lost_checks import lost_checks
from kernel_ledger.ledger.plan import Plan, Snapshot
from kernel_ledger.ledger.records import Entry, Finding, Loosening, Results, dumps
from kernel_ledger.ledger.store import FOLDER
from kernel_ledger.ledger.untried import is_required, uncompiled


def loosenings(
    plan: Plan, results: Results, kernels: Collection[str] | None = None
) -> list[Loosening]:
    """`results` are what was measured, and `kernels` the ones that were to be."""
    base = plan.base
    if base is None or not (base.contracts or base.read.problems):
        return []
    asked = set(plan.kernels if kernels is None else kernels)
    return [
        *_contracts(plan, base),
        *_gate(plan, base),
        *_lost_entries(plan, base),
        *_unmeasured(plan, results.devices, asked),
        *lost_checks(plan, results),
        *_untried(plan, results, asked),
    ]


def uncovered(head: Plan, reviewed: Plan, results: Results) -> list[Finding]:
    """The head's loosenings that go beyond those at a reviewed commit."""
    seen = {loosening.identity for loosening in loosenings(reviewed, results)}
    since = Comparison.of(reviewed.head.read, head.head.read)
    before, after = reviewed.head.contracts, head.head.contracts
    further = {
        (name, edit.key)
        for name in before.keys() & after.keys()
        for edit in Change(before[name], after[name], since).loosenings()
    }
    return [
        loosening.finding
        for loosening in loosenings(head, results)
        if loosening.identity not in seen or loosening.identity[:2] in further
    ]


def _contracts(plan: Plan, base: Snapshot) -> Iterator[Loosening]:
    for name, new in plan.head.contracts.items():
        change = plan.change_of(name)
        if change and not plan.is_revised(name) and change.old == new:
            continue
        for edit in change.loosenings() if change else waivers(new, {}):
            yield Loosening(Finding.at(new, edit.reason, edit.key), edit.key)
    broken = {problem.kernel or problem.file for problem in plan.head.problems}
    for name, old in base.contracts.items():
        stays = plan.comparison.renames.get(name, name) in plan.head.contracts
        if not stays and broken.isdisjoint([name, old.place.file]):
            finding = Finding(kernel=name, reason="the kernel was removed", file=old.place.file)
            yield Loosening(finding, "removed")


def _gate(plan: Plan, base: Snapshot) -> Iterator[Loosening]:
    def at_file(path: str, reason: str, kernel: str | None = None) -> Loosening:
        finding = Finding(kernel=kernel, reason=reason, file=path)
        # With nothing to compare it with, any later edit of the file asks for a new review.
        return Loosening(finding, path, digest(plan.head.tree.text(path, limit=2**31)))

    for path in plan.gate_files:
        what = "the settings were" if path == settings.FILE else "a workflow that uses the gate was"
        yield at_file(path, f"{what} edited ({path})")
    still_broken = {(problem.file, problem.kernel) for problem in plan.head.problems}
    for file, kernel in dict.fromkeys((problem.file, problem.kernel) for problem in base.problems):
        if file and (file, kernel) not in still_broken:
            reason = f"{file} was unreadable on the base, so its repair can't be compared with it"
            yield at_file(file, reason, kernel)


def _lost_entries(plan: Plan, base: Snapshot) -> Iterator[Loosening]:
    head = plan.head
    unreadable = {problem.file for problem in head.ledger.problems}
    retired = base.ledger.devices.keys() - head.ledger.devices.keys()
    for path, old in base.ledger.entries.items():
        new = head.ledger.entries.get(path)
        if new is old or old.kernel not in head.contracts or path in unreadable:
            continue
        if new is None and old.passing:
            reason = f"its passing entry for {old.device} was deleted"
        elif new is None and old.device in retired:
            reason = f"{FOLDER}/{old.device} was deleted, which retires that device"
        elif new and old.passing and not new.passing:
            reason = f"its passing entry for {old.device} was turned to fail"
        elif new and old.passing and new.revision != old.revision == head.revisions[old.kernel]:
            reason = f"its passing entry for {old.device} was replaced by one at another revision"
        elif _drops_a_miss(plan, old, new):
            how = "edited, so that a miss is lost" if new else "deleted"
            reason = f"its failing entry for {old.device} was {how}, though the kernel is the same"
        elif new and not old.opened.keys() <= new.opened.keys() and not new.passing:
            reason = f"its entry for {old.device} no longer lists every file that it reads"
        else:
            continue
        yield Loosening(Finding(kernel=old.kernel, reason=reason, file=path), reason)


def _drops_a_miss(plan: Plan, old: Entry, new: Entry | None) -> bool:
    """A miss may rest on an input that only a sweep finds, and that only this entry remembers.

    A kernel that changed, or whose entry now passes, is measured on that input again.
    """
    if old.kernel in plan.kernels and (plan.is_revised(old.kernel) or (new and new.passing)):
        return False
    kept = {record.label: record for record in new.records} if new else {}
    for was in (record for record in old.records if record.result == "fail"):
        now, worst = kept.get(was.label), was.evidence.worst
        if now is None or now.result != "fail":
            return True
        later = now.evidence.worst
        if worst and worst.inputs and repr(worst.inputs) != repr(later and later.inputs):
            return True
    return False


def _untried(plan: Plan, results: Results, asked: set[str]) -> Iterator[Loosening]:
    for one in uncompiled(plan, results.traces, asked):
        if one.file and is_required(plan, one.file):
            finding = one.model_copy(update={"reason": f"{one.reason} (`require_contracts`)"})
            yield Loosening(finding, one.file, plan.head.read.hasher.stamp(one.file))


def _unmeasured(plan: Plan, devices: Sequence[Device], asked: set[str]) -> Iterator[Loosening]:
    head = plan.head
    for path, entry in plan.edited.items():
        contract = head.contracts.get(entry.kernel)
        if not entry.passing or (contract and entry.kernel not in asked):
            continue
        if contract is None:
            reason = f"a passing entry was written for {entry.device}, but it has no contract"
        elif not any(device.slug == entry.device and contract.fits(device) for device in devices):
            reason = f"a passing entry was written for {entry.device}, which did not report it"
        else:
            continue
        finding = Finding(kernel=entry.kernel, reason=reason, file=path)
        yield Loosening(finding, path, digest(dumps(entry)))
    for name in sorted(asked.intersection(head.contracts)):
        contract, revision = head.contracts[name], head.revisions[name]
        if plan.is_revised(name) and contract.devices and not any(map(contract.fits, devices)):
            reason = f"it changed, and was only compiled: no device here has `{contract.devices}`"
            yield Loosening(Finding.at(contract, reason, "devices"), "unfit", revision)
