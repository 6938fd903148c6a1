"""The ledger's files: reading them, merging measurements into them, and writing them."""

from __future__ import annotations

import fcntl
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from kernel_ledger.contracts.reading import Contracts
from kernel_ledger.core.devices import NO_DEVICE, Device
from kernel_ledger.core.problems import CheckError, Problem
from kernel_ledger.core.tree import DiskTree, Tree
from kernel_ledger.ledger.records import MAX_ENTRY_BYTES, Entry, KernelRecord, Record, dumps, loads

FOLDER = "contracts/ledger"

# Entries by their text. A base and a head share nearly all of theirs.
Parsed = dict[str, Entry]


class Ledger(NamedTuple):
    entries: Mapping[str, Entry]  # by path
    problems: tuple[Problem, ...]

    def get(self, device: str, kernel: str) -> Entry | None:
        return self.entries.get(path_of(device, kernel))

    @property
    def devices(self) -> dict[str, Device]:
        """By slug. An entry that knows the compute capability speaks for its device."""
        found: dict[str, Device] = {}
        for entry in self.entries.values():
            if entry.device not in found or (entry.cc and not found[entry.device].cc):
                found[entry.device] = entry.measured_on
        return found


def path_of(device: str, kernel: str) -> str:
    return f"{FOLDER}/{device}/{kernel}.json"


def read_ledger(tree: Tree, parsed: Parsed | None = None) -> Ledger:
    parsed = {} if parsed is None else parsed
    entries, problems = {}, []
    for path in (path for path in tree.files(FOLDER) if path.endswith(".json")):
        try:
            text = tree.text(path, MAX_ENTRY_BYTES) or ""
            entry = parsed[text] = parsed.get(text) or loads(Entry, text, path)
            if (home := path_of(entry.device, entry.kernel)) != path:
                raise CheckError(f"holds the entry that belongs at {home}; delete it", file=path)
            entries[path] = entry
        except CheckError as error:
            problems.append(error.problem.model_copy(update={"fault": "ledger"}))
    return Ledger(entries, tuple(problems))


def changes(
    ledger: Ledger, contracts: Contracts, records: Iterable[KernelRecord], *, prune: bool
) -> dict[str, str | None]:
    """The files that measurements change: each one's new text, or None to delete it.

    With `prune`, entries that have no contract go. Unreadable entries are left for a person.
    """
    grouped: dict[tuple[str, str, str], list[Record]] = {}
    for record in (record for record in records if record.device != NO_DEVICE):
        key = (record.kernel, record.device, record.revision)
        grouped.setdefault(key, []).append(Record.model_validate(dict(record)))

    unreadable = {problem.file for problem in ledger.problems}
    files: dict[str, str | None] = {}
    for (kernel, device, revision), fresh in grouped.items():
        new = Entry(version=1, kernel=kernel, device=device, revision=revision, records=(*fresh,))
        path, old = path_of(device, kernel), ledger.get(device, kernel)
        text = dumps(_settled(old, new) if old else new)
        if path not in unreadable and (old is None or text != dumps(old)):
            files[path] = text
    # While a contract is unreadable, there is no telling which entries are its own.
    if prune and not contracts.problems:
        files |= {p: None for p, e in ledger.entries.items() if e.kernel not in contracts.kernels}
    return dict(sorted(files.items()))


def _settled(old: Entry, new: Entry) -> Entry:
    """The new entry, with the old records wherever nothing but noise tells them apart."""
    if (old.revision, old.measured_on, old.opened) != (new.revision, new.measured_on, new.opened):
        return new
    steady = any(r.kind.reproducible and r.result == "pass" for r in new.records)
    earlier = {record.label: record for record in old.records}
    records = [
        earlier[r.label] if r.label in earlier and _only_jitters(earlier[r.label], r, steady) else r
        for r in new.records
    ]
    return new.model_copy(update={"records": tuple(records)})


def _only_jitters(old: Record, new: Record, steady: bool) -> bool:
    if (old.bound, old.result) != (new.bound, new.result):
        return False
    if old.measured is None or new.measured is None:
        return old.measured == new.measured
    if old.evidence.coverage != new.evidence.coverage:
        # A sample that finds nothing worse adds nothing to a sweep.
        return old.evidence.coverage == "exhaustive" and new.measured <= old.measured
    if new.kind.counts_faults:
        return True  # the result sums that up
    if new.kind.jitter:
        return math.isclose(old.measured, new.measured, rel_tol=1 - 1 / new.kind.jitter)
    # Even a steady kernel's figures move in their last digits with the host's maths library.
    return math.isclose(old.measured, new.measured, rel_tol=1e-3 if steady else 0.75)


def seed(
    root: Path, contracts: Contracts, records: Iterable[KernelRecord], *, prune: bool
) -> dict[str, str | None]:
    """Merge measurements into the ledger on disk, and give the `changes` that were made."""
    try:
        with _locked(root / "contracts"):
            files = changes(read_ledger(DiskTree(root)), contracts, records, prune=prune)
            for path, text in files.items():
                _replace(root, path, text)
    except OSError as error:
        message = f"can't be written: {error.strerror}"
        raise CheckError(message, file=str(error.filename or FOLDER), fault="runner") from None
    return files


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock the folder itself, so that no lock file is left in the repository."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _replace(root: Path, path: str, text: str | None) -> None:
    file = root / path
    if not file.parent.resolve().is_relative_to(root.resolve()):
        raise CheckError("is behind a link that leaves the repository", file=path, fault="ledger")
    if text is None:
        file.unlink()
        with suppress(OSError):
            file.parent.rmdir()
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    # Under the lock one name serves, and the next writer clears what a killed one left.
    draft = root / FOLDER / ".draft"
    draft.unlink(missing_ok=True)
    with draft.open("x", encoding="utf-8") as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)
