"""A sweep whose outputs come back to the host to be judged."""

from __future__ import annotations

from collections.abc import Iterator

from kernel_ledger.measure.stage import Kernel
from kernel_ledger.measure.sweep.judge import Judge
from kernel_ledger.measure.sweep.space import FILL, Findings, Report

BLOCK = 2**21


def run(kernel: Kernel, judge: Judge, report: Report) -> Findings:
    space, case = judge.space, judge.case

    def blocks() -> Iterator[Findings]:
        for start in range(0, space.total, case.work):
            report(start / space.total)
            with kernel.stage(case, space.inputs(start, case.work)) as stage:
                yield judge(start, stage.launch(FILL).outputs)

    return Findings.of(blocks())
