"""The half of a claim that runs in a worker."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.base import Claim
from kernel_ledger.engine.job import Job
from kernel_ledger.engine.tally import Tally
from kernel_ledger.ledger.records import Finding

if TYPE_CHECKING:
    from kernel_ledger.engine.running import CaseResult, CaseRunner

_Claim = TypeVar("_Claim", bound=Claim)


class Judge(Generic[_Claim]):
    """Keeps a tally for each of one kernel's claims of one kind.

    The methods are called in the order in which they stand.
    """

    def __init__(self, claims: Sequence[_Claim], runner: CaseRunner) -> None:
        self.claims = claims
        self.runner = runner
        self.contract = runner.contract
        self.tallies: dict[Claim, Tally] = {claim: Tally(claim) for claim in claims}

    @classmethod
    def without_a_device(cls, job: Job, claim: _Claim) -> Tally:
        """For a claim that needs none, this is all that is called."""
        raise NotImplementedError

    def start(self) -> float:
        """Prepare for a whole run. Gives the work that `finish` adds, as a share of the cases'."""
        return 0.0

    def runs_wanted(self, planned: Planned) -> int:
        """How often it needs a case to be launched."""
        return 1

    def observe(self, result: CaseResult) -> None:
        """Every judge sees every case."""

    def finish(self) -> None:
        """Run cases of its own, after those that all kernels get."""

    def replay(self, case: Case) -> None:
        """Run one case that bears one of its claim's `variants`, in place of all the above."""
        raise NotImplementedError

    def close(self) -> None:
        pass

    def evidence(self, tally: Tally) -> dict[str, object]:
        """Fields of the record's evidence, beside the tally's own."""
        return {}

    def warnings(self) -> Iterable[Finding]:
        return ()

    def check_the_claims(self) -> None:
        """After a whole run that passed: raise `CheckError` if the pass proves nothing."""


def judge_of(kind: type[Claim]) -> type[Judge[Claim]]:
    judge: type[Judge[Claim]] = pkgutil.resolve_name(kind.judge)
    return judge
