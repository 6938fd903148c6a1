"""A sweep whose outputs come back to the host to be judged."""

from __future__ import annotations

from contextlib import ExitStack, closing

from kernel_ledger.contracts.model import Contract
from kernel_ledger.engine.launching import BoundCase, LoadedKernel
from kernel_ledger.sweep import drivers
from kernel_ledger.sweep.judge import Judge
from kernel_ledger.sweep.judge_pool import JudgePool
from kernel_ledger.sweep.space import FILL, Findings, Launches, Report, Space

_POINTS_FOR_A_PROCESS = 2**24  # It would judge about so many in the time that it takes to start.
_MOST_PROCESSES = 16  # The bus could not keep more busy.


def block_length(contract: Contract) -> int:
    """Long, for few transfers; but a contract's own Python has temporaries of this length."""
    return 2**23 if drivers.filling(contract) and not contract.op.reference else 2**19


def run(kernel: LoadedKernel, judge: Judge, cores: int, report: Report) -> Findings:
    space, block = judge.space, judge.block
    processes = min(cores, _MOST_PROCESSES, space.total // _POINTS_FOR_A_PROCESS)
    driver = drivers.filling(kernel.contract)
    launches = driver.launches if driver else _launches
    with ExitStack() as stack:
        bound = stack.enter_context(kernel.bind(block, {}))
        bound.upload(FILL)
        judges = (
            stack.enter_context(closing(JudgePool(judge, processes))) if processes > 1 else judge
        )
        for start, outputs in stack.enter_context(closing(launches(bound, space))):
            judges.take(start, outputs)
            report(start / space.total)
        return judges.findings()


def _launches(bound: BoundCase, space: Space) -> Launches:
    for start in range(0, space.total, bound.case.work):
        bound.give(space.inputs(start, bound.case.work), FILL)
        yield start, bound.repeat(FILL)
