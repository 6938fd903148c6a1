"""Which kernels a change asks to have measured. Files are read here, and nothing is run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kernel_ledger.contracts import reading
from kernel_ledger.contracts.loosening import Comparison
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.git import Git
from kernel_ledger.core.problems import CheckError, Problem
from kernel_ledger.core.tree import DiskTree, GitTree, Tree
from kernel_ledger.ledger import settings, store
from kernel_ledger.ledger.records import Entry, dumps
from kernel_ledger.ledger.settings import Settings

_WORKFLOWS = ".github/workflows"
_MENTION = re.compile(r"^[^#\n]*kernel[-_]ledger", re.IGNORECASE | re.MULTILINE)
_LOCAL_USE = re.compile(r"""\buses["']?\s*:\s*["']?(\./[^\s"',}]*)""")


@dataclass(frozen=True)
class Snapshot:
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
    def revisions(self) -> Mapping[str, str]:
        return self.read.revisions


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
        before = self.base.revisions
        revisions = self.head.revisions.items()
        return tuple(name for name, now in revisions if now != before.get(name) or name in vouched)

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison.of(self.baseline.read, self.head.read)

    @cached_property
    def former_names(self) -> Mapping[str, str]:
        return {new: old for old, new in self.comparison.renames.items()}

    @cached_property
    def edited(self) -> Mapping[str, Entry]:
        """The entries that the change adds or edits, by path."""
        before = self.baseline.ledger.entries
        return {
            path: entry
            for path, entry in self.head.ledger.entries.items()
            if path not in before
            or (before[path] is not entry and dumps(before[path]) != dumps(entry))
        }

    @cached_property
    def gate_files(self) -> tuple[str, ...]:
        """The changed files that steer the gate itself: its settings, and workflows that use it."""
        trees = (self.baseline.tree, self.head.tree)
        workflows = {path for tree in trees for path in tree.files(_WORKFLOWS)}
        changed = [path for path in (settings.FILE, *sorted(workflows)) if self._differs(path)]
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
            (self.baseline.tree, self.head.tree),
            self.baseline.settings.measure_all_on,
        )
        return any(self._differs(path) for t in trees for glob in patterns for path in t.glob(glob))

    def _differs(self, path: str) -> bool:
        try:
            return self.baseline.read.hasher.file(path) != self.head.read.hasher.file(path)
        except CheckError:  # too large to compare, so not known to be the same
            return True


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
    fork = git.merge_base(base, head.commit or "HEAD")
    return head.root, plan(head, GitTree(git, fork, near=head))


def uses_the_action(tree: Tree, workflow: str) -> bool:
    """By its name or its command, or through an action or workflow of the repository that does."""
    text = tree.text(workflow) or ""
    local = [
        posixpath.normpath(use + file)
        for use in _LOCAL_USE.findall(text)
        for file in ("", "/action.yml", "/action.yaml")
    ]
    return any(_MENTION.search(one or "") for one in (text, *map(tree.text, local)))
