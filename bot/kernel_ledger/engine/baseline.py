"""Holding a changed kernel against the base: to the base's cases, and to what it could launch."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from kernel_ledger.core.git import Git
from kernel_ledger.core.problems import CheckError, writing
from kernel_ledger.core.tree import GitTree
from kernel_ledger.engine.job import Job
from kernel_ledger.engine.pool import run_jobs
from kernel_ledger.ledger.plan import Plan, Snapshot
from kernel_ledger.ledger.verdict import Measurement


def compare(plan: Plan, jobs: Sequence[Job], found: Mapping[str, Measurement]) -> list[Measurement]:
    """`jobs` are those whose kernels have passed, with what was `found` of each."""
    return [*_promises(plan, jobs, found), *_gaps(plan, jobs, found)]


def _promises(
    plan: Plan, jobs: Sequence[Job], found: Mapping[str, Measurement]
) -> Iterator[Measurement]:
    again = {}
    for job in jobs:
        if promise := plan.promise_of(job.contract.name):
            options = replace(job.options, profiles=False, artifacts=None)
            revision = plan.revision_of(promise)
            again[promise.name] = replace(job, contract=promise, revision=revision, options=options)
    for name, measured in run_jobs(list(again.values())).items():
        # The head's own contract is sound, so a mistake here is ground that the change gave up.
        for problem in (problem for problem in measured.problems if problem.fault == "contract"):
            measured = again[name].stopped(found[name].devices[0], problem.message, "")
        yield Measurement(problems=measured.problems, base_records=measured.records)


def _gaps(
    plan: Plan, jobs: Sequence[Job], found: Mapping[str, Measurement]
) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory(prefix="kernel-ledger-") as folder:
        probes = []
        for job in jobs:
            name = job.contract.name
            change, (trace,) = plan.change_of(name), found[name].traces
            if change and plan.is_revised(name) and (trace.left_out or trace.unguarded):
                from kernel_ledger.engine.gaps import find_gaps  # and with it NumPy

                paths = plan.baseline.read.hasher.paths(change.old).union(trace.opened)
                _export(plan.baseline, job.root, paths, Path(folder))
                old = replace(change.old, name=name)
                task = partial(find_gaps, trace.left_out)
                revision = plan.baseline.revisions[change.old.name]
                probes.append(Job(Path(folder), old, revision, (), (), job.options, task=task))
        for measured in run_jobs(probes).values():
            yield Measurement(base_traces=measured.traces)


def _export(base: Snapshot, root: Path, paths: Iterable[str], folder: Path) -> None:
    """Write out the base's copy of some files, those of its submodules too."""
    trees = {"": base.tree}
    for path in paths:
        with suppress(CheckError):  # Without it the base's kernel may not run, and excuse nothing.
            home = base.read.hasher.tree.submodule_of(path) or ""
            if home not in trees:
                trees[home] = GitTree(Git(root / home), base.tree.submodules[home])
            data = trees[home].read(path.removeprefix(f"{home}/"))
            if data is not None:
                with writing(file := folder / path):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(data)
