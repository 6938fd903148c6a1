"""A whole run: plan, measure, judge. The command line and the Python API both start here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from kernel_ledger.engine.job import Options, Progress
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.selection import Shard, select, unrelated
from kernel_ledger.ledger.verdict import Judgement, Measurement, judge


def run(
    root: Path,
    plan: Plan,
    options: Options,
    patterns: Sequence[str] = (),
    backend: str | None = None,
    shard: str = "1/1",
    progress: Callable[[int], AbstractContextManager[Progress | None]] = lambda total: (
        nullcontext()
    ),
) -> Judgement:
    """`progress` is told how many kernels there are, if any."""
    share = Shard.parse(shard)
    kernels = select(plan, patterns, backend, share)
    measurement = Measurement()
    if kernels:
        from kernel_ledger.engine.scheduling import measure

        with progress(len(kernels)) as report:
            measurement = measure(root, plan, kernels, options, report)
    return judge(plan, measurement, kernels, str(share), unrelated(plan, patterns))
