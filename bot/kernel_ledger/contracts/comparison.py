"""Two trees' contracts, paired up: by name, or else by what a renamed kernel still has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.reading import Contracts


@dataclass(frozen=True)
class Comparison:
    """Two trees' contracts. `renames` gives a renamed kernel's later name by its earlier one."""

    before: Contracts
    after: Contracts
    renames: Mapping[str, str]

    @classmethod
    def of(cls, before: Contracts, after: Contracts) -> Comparison:
        renames: dict[str, str] = {}
        removed = [c for name, c in before.kernels.items() if name not in after.kernels]
        added = [c for name, c in after.kernels.items() if name not in before.kernels]
        # One file and entry may serve many kernels, so those that are most alike pair up first.
        for alike in (_everything, _operands, _entries):
            waiting: dict[object, list[Contract]] = {}
            for new in (c for c in added if c.name not in renames.values()):
                for source in _source_names(new, after):
                    waiting.setdefault((source, alike(new)), []).append(new)
            for old in (c for c in removed if c.name not in renames):
                named = [waiting.get((s, alike(old)), []) for s in _source_names(old, before)]
                free = (new for some in named for new in some if new.name not in renames.values())
                if match := next(free, None):
                    renames[old.name] = match.name
        return cls(before, after, renames)


def _source_names(contract: Contract, contracts: Contracts) -> list[object]:
    """A source is the same if its path is, or if it was moved unchanged."""
    return [contract.code.sources, tuple(map(contracts.hasher.file, contract.code.sources))]


def _entries(contract: Contract) -> object:
    return tuple(step.entry for step in contract.steps)


def _operands(contract: Contract) -> object:
    return _entries(contract), contract.op.description, tuple(contract.dtypes.items())


def _everything(contract: Contract) -> object:
    return _operands(contract), repr((contract.steps, contract.inputs, contract.cases))
