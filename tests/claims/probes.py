"""Only the cases that `memory` and `nans` add, without the thousand that every kernel gets."""

from contextlib import closing
from functools import cache

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.shapes import Planned
from kernel_ledger.claims.memory import Memory
from kernel_ledger.claims.nans import Nans
from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.job import Job, Options
from kernel_ledger.engine.launching import LoadedKernel
from kernel_ledger.engine.recording import Recorder
from kernel_ledger.engine.running import CaseRunner
from tests.repository import ROOT

FOLDER = ROOT / "tests/claims/poisoned"


@cache
def contracts():
    read = read_contracts(DiskTree(FOLDER))
    assert not read.problems, read.problems
    return read.kernels


def probed(name, replay=None, contract=None):
    """The evidence of each claim that fails, and what was not tried."""
    contract = contract or contracts()[name]
    context = contract.code.backend.runtime.connect(contract.code.platform, None)
    with closing(LoadedKernel(FOLDER, contract, context, Clock())) as kernel:
        runner = CaseRunner(Job(FOLDER, contract, "0" * 12, (), (), Options()), kernel, None)
        judges = [one for one in runner.judges if isinstance(one.claims[0], Memory | Nans)]
        if replay:
            case = Case.parse(replay.split()[-1], contract)
            next(j for j in judges if case.variant.keys() & j.claims[0].variants).replay(case)
        else:
            runner.run(Planned(runner.cases.stated[0], "stated"))
            for judge in judges:
                judge.finish()
    records = Recorder(runner, [], whole=False).records.values()
    return {r.claim: r.evidence for r in records if r.result == "fail"}, runner.not_tried
