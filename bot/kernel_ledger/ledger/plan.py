"""Which kernels a change asks to have measured. Files are read here, and nothing is run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from kernel_ledger.contracts import reading
from kernel_ledger.contracts.comparison import Comparison
from kernel_ledger.contracts.loosening import Change
from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.promise import former_promise
from kernel_ledger.contracts.revision import UNKNOWN, Revisions
from kernel_ledger.core.changes import asking_ahead, changed_files
from kernel_ledger.core.fingerprint import digest
from kernel_ledger.core.git import Git
from kernel_ledger.core.problems import CheckError, Problem
from kernel_ledger.core.tree import DiskTree, GitTree, Tree
from kernel_ledger.ledger import settings, store
from kernel_ledger.ledger.records import Entry, dumps
from kernel_ledger.ledger.settings import Settings

_WORKFLOWS = ".github/workflows"
_MENTION = re.compile(r"^[^#\n]*kernel[-_]ledger", re.IGNORECASE | re.MULTILINE)
_LOCAL_USE = re.compile(r"""\buses["']?\s*:\s*["']?(\./[^\s"',}]*)""")


class Snapshot(NamedTuple):
    """All that one tree says."""

    tree: Tree
    read: reading.Contracts
    ledger: store.Ledger
    settings: Settings
    problems: tuple[Problem, ...]

    @property
    def contracts(self) -> Mapping[str, Contract]:
        return self.read.kernels

    @property
    def revisions(self) -> Revisions:
        return self.read.revisions

    def text(self, path: str) -> str:
        """Nothing, for a file that is absent or too large to be a source."""
        try:
            return self.tree.text(path) or ""
        except CheckError:
            return ""

    def has(self, path: str) -> bool:
        return bool(self.read.hasher.stamp(path))


@dataclass(frozen=True)
class Plan:
    head: Snapshot
    base: Snapshot | None

    @property
    def baseline(self) -> Snapshot:
        """Whose ledger and settings count: the base's, so that a change can't be its own judge."""
        return self.base or self.head

    @cached_property
    def kernels(self) -> tuple[str, ...]:
        if self.base is None or self.gate_files or self._triggers:
            return tuple(self.head.contracts)
        vouched = {entry.kernel for entry in self.edited.values() if entry.passing}
        # Files that a measurement read, though its revision does not hold them.
        entries = (e for one in (self.base, self.head) for e in one.ledger.entries.values())
        reading = {e.kernel for e in entries if any(map(self.differs, e.opened))}
        due = vouched | reading
        return tuple(name for name in self.head.contracts if name in due or self._is_new(name))

    def _is_new(self, kernel: str) -> bool:
        """Whether the head has it at a revision that the base does not have under that name."""
        now = self.head.revisions
        return kernel in self.head.contracts and now.differ(kernel, self.baseline.revisions, kernel)

    def is_revised(self, kernel: str) -> bool:
        former = self.former_names.get(kernel, kernel)
        return self.head.revisions.differ(kernel, self.baseline.revisions, former)

    def change_of(self, kernel: str) -> Change | None:
        """None unless the base and the head both have it."""
        old = self.base and self.base.contracts.get(self.former_names.get(kernel, kernel))
        new = self.head.contracts.get(kernel)
        return Change(old, new, self.comparison) if old and new else None

    def promise_of(self, kernel: str) -> Contract | None:
        """The contract that holds a kernel to the base's cases, where they are not its own."""
        change = self.change_of(kernel)
        return former_promise(change) if change and self.is_revised(kernel) else None

    def revision_of(self, promise: Contract) -> str:
        """It tells the records of one promise from those of another base's."""
        return digest(self.head.revisions[promise.name], promise.fingerprint.digest)

    def base_revision(self, kernel: str) -> str | None:
        return self.baseline.revisions.get(self.former_names.get(kernel, kernel))

    @cached_property
    def changed_files(self) -> frozenset[str]:
        return frozenset(changed_files(self.base.tree, self.head.tree) if self.base else ())

    @cached_property
    def deleted_files(self) -> frozenset[str]:
        return frozenset(self.baseline.tree.versioned).difference(self.head.tree.versioned)

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison.of(self.baseline.read, self.head.read)

    @cached_property
    def former_names(self) -> Mapping[str, str]:
        return {new: old for old, new in self.comparison.renames.items()}

    @cached_property
    def edited(self) -> dict[str, Entry]:
        """The entries that the change adds or edits, by path."""
        before = self.baseline.ledger.entries
        return {
            path: entry
            for path, entry in self.head.ledger.entries.items()
            if path not in before
            or (before[path] is not entry and dumps(before[path]) != dumps(entry))
        }

    @cached_property
    def revived(self) -> dict[str, Entry]:
        """The entries that were stale on the base, and that the change makes current."""
        return {
            path: entry
            for path, entry in self.head.ledger.entries.items()
            if self._is_new(entry.kernel) and entry.revision == self.head.revisions[entry.kernel]
        }

    def standing_before(self, entry: Entry) -> Entry | None:
        """The base's entry in this one's place, if it was current there, at the same revision."""
        old = self.baseline.ledger.get(entry.device, entry.kernel)
        current = old and old.revision == entry.revision == self.base_revision(entry.kernel)
        return old if current else None

    def sweeps_to_repeat(self, kernel: str) -> frozenset[str]:
        """The devices whose entries newly say that a sweep was run. Only another bears that out."""

        def swept(entry: Entry | None) -> bool:
            return bool(entry and any(record.evidence.swept for record in entry.records))

        return frozenset(
            entry.device
            for entry in (self.revived | self.edited).values()
            if (entry.kernel, entry.revision) == (kernel, self.head.revisions[kernel])
            and swept(entry)
            and not swept(self.standing_before(entry))
        )

    @cached_property
    def gate_files(self) -> tuple[str, ...]:
        """The changed files that steer the gate itself: its settings, and workflows that use it."""
        trees = (self.baseline.tree, self.head.tree)
        workflows = {path for tree in trees for path in tree.files(_WORKFLOWS)}
        changed = [path for path in (settings.FILE, *sorted(workflows)) if self.differs(path)]
        return tuple(
            path
            for path in changed
            if path == settings.FILE or any(uses_the_action(tree, path) for tree in trees)
        )

    def worst_inputs(self, kernel: str) -> tuple[Mapping[str, float], ...]:
        """The worst inputs that any ledger entry knows for a kernel."""
        entries = [
            ledger.get(device, name)
            for ledger, devices in self._ledgers
            for device in devices
            for name in (kernel, self.former_names.get(kernel, kernel))
        ]
        worst = [r.evidence.worst for entry in filter(None, entries) for r in entry.records]
        return tuple({repr(w.inputs): w.inputs for w in worst if w and w.inputs}.values())

    @cached_property
    def _ledgers(self) -> list[tuple[store.Ledger, list[str]]]:
        return [(one.ledger, list(one.ledger.devices)) for one in (self.baseline, self.head)]

    @property
    def _triggers(self) -> bool:
        trees, patterns = (
            (self.baseline.read.hasher.tree, self.head.read.hasher.tree),
            self.baseline.settings.measure_all_on,
        )
        return any(self.differs(path) for t in trees for glob in patterns for path in t.glob(glob))

    def differs(self, path: str) -> bool:
        before, after = (one.read.hasher.stamp(path) for one in (self.baseline, self.head))
        return before != after or after == UNKNOWN


def plan(head: Tree, base: Tree | None = None) -> Plan:
    contracts: reading.Parsed = {}
    entries: store.Parsed = {}

    def snapshot(tree: Tree) -> Snapshot:
        read, ledger = reading.read_contracts(tree, contracts), store.read_ledger(tree, entries)
        problems = (*read.problems, *ledger.problems)
        try:
            return Snapshot(tree, read, ledger, settings.read_settings(tree), problems)
        except CheckError as error:
            return Snapshot(tree, read, ledger, Settings(), (*problems, error.problem))

    return Plan(snapshot(head), snapshot(base) if base else None)


def plan_checkout(folder: Path, base: str | None = None) -> tuple[Path, Plan]:
    """The root above a folder, and its working tree's plan against a ref's merge base."""
    git = Git.around(folder)
    # A project may lie inside a larger repository, as a folder of examples does.
    if base is None and any((folder / reading.FOLDER).glob("*.y*ml")):
        git = Git(folder)
    head = DiskTree(git.root, git.find("HEAD"))
    if base is None:
        return head.root, plan(head)
    fork = GitTree(git, git.merge_base(base, head.commit or "HEAD"), near=head)
    with asking_ahead(fork, head):
        return head.root, plan(head, fork)


def uses_the_action(tree: Tree, workflow: str) -> bool:
    """By its name or its command, or through an action or workflow of the repository that does."""
    text = tree.text(workflow) or ""
    local = [
        posixpath.normpath(use + file)
        for use in _LOCAL_USE.findall(text)
        for file in ("", "/action.yml", "/action.yaml")
    ]
    return any(_MENTION.search(one or "") for one in (text, *map(tree.text, local)))
