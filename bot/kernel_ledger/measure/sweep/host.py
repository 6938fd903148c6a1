"""A sweep whose outputs come back to the host to be judged."""

from __future__ import annotations

from contextlib import ExitStack, closing

from kernel_ledger.contracts.model import Contract
from kernel_ledger.measure.stage import Kernel, Stage
from kernel_ledger.measure.sweep import wgpu
from kernel_ledger.measure.sweep.judge import Judge
from kernel_ledger.measure.sweep.panel import Panel
from kernel_ledger.measure.sweep.space import FILL, Findings, Launches, Report, Space

_POINTS_FOR_A_PROCESS = 2**24  # It would judge about so many in the time that it takes to start.
_MOST_PROCESSES = 16  # The bus could not keep more busy.


def block_length(contract: Contract) -> int:
    """Long, for few transfers; but a contract's own Python has temporaries of this length."""
    return 2**23 if wgpu.can_fill(contract) and not contract.op.reference else 2**19


def run(kernel: Kernel, judge: Judge, cores: int, report: Report) -> Findings:
    space, block = judge.space, judge.block
    processes = min(cores, _MOST_PROCESSES, space.total // _POINTS_FOR_A_PROCESS)
    launches = wgpu.launches if wgpu.can_fill(kernel.contract) else _launches
    with ExitStack() as stack:
        stage = stack.enter_context(kernel.stage(block, {}))
        stage.upload(FILL)
        judges = stack.enter_context(closing(Panel(judge, processes))) if processes > 1 else judge
        for start, outputs in stack.enter_context(closing(launches(stage, space))):
            judges.take(start, outputs)
            report(start / space.total)
        return judges.findings()


def _launches(stage: Stage, space: Space) -> Launches:
    for start in range(0, space.total, stage.case.work):
        stage.give(space.inputs(start, stage.case.work), FILL)
        yield start, stage.repeat(FILL)
