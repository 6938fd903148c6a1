"""The jobs that a plan calls for, and those that their findings call for in turn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernel_ledger.engine import baseline
from kernel_ledger.engine.job import EXHAUSTIVE_TIMEOUT, Job, Options, Progress
from kernel_ledger.engine.pool import run_jobs
from kernel_ledger.ledger import untried
from kernel_ledger.ledger.plan import Plan
from kernel_ledger.ledger.selection import cost
from kernel_ledger.ledger.strays import with_strays
from kernel_ledger.ledger.verdict import Measurement


def measure(
    root: Path,
    plan: Plan,
    kernels: Sequence[str],
    options: Options,
    progress: Progress | None = None,
) -> Measurement:
    dearest_first = sorted(kernels, key=lambda name: -cost(plan.head.contracts[name]))
    jobs = [_job(root, plan, name, options) for name in dearest_first]
    found = run_jobs(jobs, progress)

    # A kernel that is refused as it stands needs no comparing with the base.
    sound = [job for job in jobs if found[job.contract.name].passes] if plan.base else []
    later = baseline.compare(plan, sound, found)
    return Measurement.of([*(with_strays(plan, found[name]) for name in sorted(kernels)), *later])


def _job(root: Path, plan: Plan, name: str, options: Options) -> Job:
    contracts = plan.head.contracts
    if sweeps := plan.sweeps_to_repeat(name):
        options = replace(options, timeout=options.timeout or EXHAUSTIVE_TIMEOUT)
    return Job(
        root,
        contracts[name],
        plan.head.revisions[name],
        tuple(contracts[other] for other in contracts[name].others),
        plan.worst_inputs(name),
        options,
        sweeps=sweeps,
        branches=tuple(untried.changed_spans(plan, contracts[name])),
    )
