"""`pytest contracts/`: one test for each kernel.

It collects nothing unless that folder, or a file in it, is an argument or in `testpaths`.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from kernel_ledger.contracts.reading import Contracts

_FOLDER = "contracts"


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> ContractFile | None:
    if file_path.suffix not in (".yml", ".yaml"):
        return None
    start = parent.config.invocation_params.dir
    for named in ((start / arg.partition("::")[0]).resolve() for arg in parent.config.args):
        folder = next((one for one in (named, *named.parents) if one.name == _FOLDER), None)
        if folder and file_path.resolve().is_relative_to(named):
            return ContractFile.from_parent(parent, path=file_path, root=folder.parent)
    return None


class ContractFile(pytest.File):
    def __init__(self, *, root: Path, **keys: Any) -> None:
        super().__init__(**keys)
        self.root = root

    def collect(self) -> Iterator[Kernel]:
        """A kernel whose contract has a mistake is a test too, and fails."""
        read, file = _contracts(self.root), self.path.resolve().relative_to(self.root).as_posix()
        for problem in read.problems:
            if problem.file == file and not problem.kernel:
                raise self.CollectError(f"{file}:{problem.line or 1}: {problem.message}")
        lines = {k: one.place.line for k, one in read.kernels.items() if one.place.file == file}
        mistakes = {one.kernel: one for one in read.problems if one.kernel and one.file == file}
        for name, line in (lines | {k: one.line or 1 for k, one in mistakes.items()}).items():
            mistake = mistakes[name].message if name in mistakes else None
            yield Kernel.from_parent(self, name=name, root=self.root, line=line, mistake=mistake)


class Kernel(pytest.Item):
    def __init__(self, *, root: Path, line: int, mistake: str | None, **keys: Any) -> None:
        super().__init__(**keys)
        self.root, self.line, self.mistake = root, line, mistake

    def runtest(self) -> None:
        from kernel_ledger.api import check

        if self.mistake:
            pytest.fail(f"{self.path.name}:{self.line}: {self.mistake}", pytrace=False)
        if not (report := check(self.name, root=self.root)):
            pytest.fail(report.text, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.line - 1, self.name


@cache
def _contracts(root: Path) -> Contracts:
    from kernel_ledger.contracts.reading import read_contracts
    from kernel_ledger.core.tree import DiskTree

    return read_contracts(DiskTree(root))
