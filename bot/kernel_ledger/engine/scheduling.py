"""The jobs that a plan calls for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from kernel_ledger.engine.job import Job, Options, Progress
from kernel_ledger.engine.pool import run_jobs
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.selection import cost
from kernel_ledger.ledger.verdict import Measurement


def measure(
    root: Path,
    plan: Plan,
    kernels: Sequence[str],
    options: Options,
    progress: Progress | None = None,
) -> Measurement:
    contracts = plan.head.contracts
    jobs = [
        Job(
            root,
            contracts[name],
            plan.head.revisions[name],
            tuple(contracts[other] for other in contracts[name].others),
            plan.worst_inputs(name),
            options,
        )
        for name in sorted(kernels, key=lambda name: -cost(contracts[name]))
    ]
    found = run_jobs(jobs, progress)
    return Measurement.of([found[name] for name in sorted(kernels)])
