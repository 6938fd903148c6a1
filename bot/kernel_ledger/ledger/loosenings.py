"""Everything in a change that needs a maintainer's approval, and whether a review covers it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from kernel_ledger.contracts.loosening import Comparison, waivers
from kernel_ledger.core.devices import Device
from kernel_ledger.core.fingerprint import digest
from kernel_ledger.ledger import settings
from kernel_ledger.ledger.plan import Plan, Snapshot
from kernel_ledger.ledger.records import Finding, dumps
from kernel_ledger.ledger.store import FOLDER


@dataclass(frozen=True)
class Loosening:
    finding: Finding
    topic: str  # with the kernel, it names the same loosening at another commit
    state: str = ""  # what a reviewer saw, where there is no telling stricter from looser

    @property
    def identity(self) -> tuple[str | None, str, str]:
        return self.finding.kernel, self.topic, self.state


def loosenings(
    plan: Plan, devices: Sequence[Device], kernels: Collection[str] | None = None
) -> list[Loosening]:
    """`devices` are those that reported, and `kernels` the ones that they were asked to measure."""
    base = plan.base
    if base is None or not (base.contracts or base.read.problems):
        return []
    asked = set(plan.kernels if kernels is None else kernels)
    return [
        *_contracts(plan, base),
        *_gate(plan, base),
        *_lost_entries(plan, base),
        *_unmeasured(plan, base, devices, asked),
    ]


def uncovered(head: Plan, reviewed: Plan, devices: Sequence[Device]) -> list[Finding]:
    """The head's loosenings that go beyond those at a reviewed commit."""
    seen = {loosening.identity for loosening in loosenings(reviewed, devices)}
    since = Comparison.of(reviewed.head.read, head.head.read)
    further = {
        (name, edit.key)
        for name in reviewed.head.contracts.keys() & head.head.contracts.keys()
        for edit in since.edits(reviewed.head.contracts[name], head.head.contracts[name])
    }
    return [
        loosening.finding
        for loosening in loosenings(head, devices)
        if loosening.identity not in seen or loosening.identity[:2] in further
    ]


def _contracts(plan: Plan, base: Snapshot) -> Iterator[Loosening]:
    for name, new in plan.head.contracts.items():
        old = base.contracts.get(plan.former_names.get(name, name))
        for edit in plan.comparison.edits(old, new) if old else waivers(new, {}):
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
        else:
            continue
        yield Loosening(Finding(kernel=old.kernel, reason=reason, file=path), reason)


def _unmeasured(
    plan: Plan, base: Snapshot, devices: Sequence[Device], asked: set[str]
) -> Iterator[Loosening]:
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
        changed = revision != base.revisions.get(plan.former_names.get(name, name))
        if changed and contract.devices and not any(map(contract.fits, devices)):
            reason = f"it changed, and was only compiled: no device here has `{contract.devices}`"
            yield Loosening(Finding.at(contract, reason, "devices"), "unfit", revision)
