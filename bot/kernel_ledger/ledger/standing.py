"""What the ledger says of a kernel today: whether it is audited, and whether it is preferred."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from kernel_ledger.backends import BACKENDS
from kernel_ledger.claims import KINDS
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.tree import Tree
from kernel_ledger.ledger.plan import Snapshot
from kernel_ledger.ledger.records import Entry

State = Literal["audited", "stale", "failing", "waived", "unmeasured"]


@dataclass(frozen=True)
class Standing:
    """One kernel on one device. `device` is None where the ledger has none that the kernel fits."""

    kernel: str
    device: str | None
    state: State
    preferred: bool

    @property
    def audited(self) -> bool:
        return self.state == "audited"


def standings(snapshot: Snapshot) -> list[Standing]:
    devices = snapshot.ledger.devices
    found = []
    for name, contract in snapshot.contracts.items():
        entries = {slug: snapshot.ledger.get(slug, name) for slug in devices}
        slugs = [slug for slug, entry in entries.items() if entry or contract.fits(devices[slug])]
        for slug in slugs:
            state = _state(snapshot, contract, entries[slug])
            preferred = state == "audited" and any(k.makes_preferred(contract) for k in KINDS)
            found.append(Standing(name, slug, state, preferred))
        if not slugs:
            found.append(Standing(name, None, "unmeasured", preferred=False))
    return found


def uncontracted(snapshot: Snapshot) -> list[str]:
    """GPU sources that no contract names or includes."""
    tree, hasher = snapshot.tree, snapshot.read.hasher
    used = {path for contract in snapshot.contracts.values() for path in hasher.paths(contract)}
    # By their names alone, since reading every file would be slow.
    sources = [p for p in tree.versioned for one in BACKENDS.values() if one.holds_kernels(p, "")]
    inner = inner_projects(tree)
    return sorted(path for path in set(sources) - used if not path.startswith(inner))


def inner_projects(tree: Tree) -> tuple[str, ...]:
    """The folders that have contracts of their own."""
    found = (
        path
        for path in tree.versioned
        if "/contracts/" in path and path.endswith((".yml", ".yaml"))
    )
    return tuple({path.partition("/contracts/")[0] + "/" for path in found})


def _state(snapshot: Snapshot, contract: Contract, entry: Entry | None) -> State:
    if entry is None:
        return "unmeasured"
    reads_the_same = all(snapshot.read.hasher.stamp(k) == v for k, v in entry.opened.items())
    if entry.revision != snapshot.revisions[contract.name] or not reads_the_same:
        return "stale"
    records = {record.label: record for record in entry.records}
    missed = {record.label for record in entry.records if record.result != "pass"}
    for claim in contract.claims:
        record = records.get(claim.label)
        if record is None or record.bound != claim.bound or not claim.holds(record.measured):
            missed.add(claim.label)
    if not missed:
        return "audited"
    return "waived" if entry.passing and missed <= contract.waive.keys() else "failing"
