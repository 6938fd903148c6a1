"""Running drafts that are not on disk yet."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from kernel_ledger.cases.case import Case
from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.reading import FOLDER
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import MAX_FILE_BYTES, DiskTree
from kernel_ledger.draft.document import Keys, render
from kernel_ledger.draft.probe import Probe
from kernel_ledger.engine.job import Job, Options, Progress
from kernel_ledger.engine.pool import Session
from kernel_ledger.ledger.plan import Plan, plan
from kernel_ledger.ledger.verdict import Judgement, Measurement, judge


def contract_file(name: str) -> str:
    return f"{FOLDER}/{name}.yml"


@dataclass(frozen=True)
class DraftRunner:
    """One kernel's drafts share a worker, for as long as none of them brings it down."""

    root: Path
    name: str
    options: Options
    session: Session
    progress: Progress | None = None

    def contract(self, keys: Keys) -> Contract:
        return self._plan(keys).head.contracts[self.name]

    def probe(self, contract: Contract, cases: tuple[Case, ...], budget: float) -> Measurement:
        # A wrong guess that hangs must leave time for the right one.
        options = replace(self.options, timeout=self.options.seconds / 4)
        job = Job(self.root, contract, "", (), (), options, task=Probe(cases, budget))
        return self.session.run(job, self.progress)

    def measure(self, keys: Keys) -> Judgement:
        planned = self._plan(keys)
        contract, revision = planned.head.contracts[self.name], planned.head.revisions[self.name]
        job = Job(self.root, contract, revision, (), (), self.options)
        return judge(planned, self.session.run(job, self.progress), [self.name])

    def _plan(self, keys: Keys) -> Plan:
        planned = plan(_Drafted(self.root, contract_file(self.name), render(self.name, keys)))
        for problem in planned.head.read.problems:
            raise CheckError(f"its draft is no contract: {problem.message}", kernel=self.name)
        return planned


class _Drafted(DiskTree):
    """The repository's sources, with the draft as its only contract, and no ledger or settings."""

    def __init__(self, root: Path, file: str, text: str) -> None:
        super().__init__(root)
        self._file, self._data = file, text.encode()

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> bytes | None:
        if path.startswith(".github/"):
            return None
        return self._data if path == self._file else super().read(path, limit)

    def files(self, folder: str = "") -> list[str]:
        return [self._file] if folder == FOLDER else []
