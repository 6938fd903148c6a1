"""The result files that an earlier run uploaded, so that a review needs no GPU."""

from __future__ import annotations

import io
import zipfile
import zlib
from dataclasses import dataclass

from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import GitTree
from kernel_ledger.github.api import Api, Artifact, Run
from kernel_ledger.github.events import Change
from kernel_ledger.github.history import History
from kernel_ledger.github.measured import reseeded_from
from kernel_ledger.ledger.plan import uses_the_action
from kernel_ledger.ledger.records import MAX_RESULTS_BYTES, Results, loads

ARTIFACT_PREFIX = "kernel-ledger-results"
_RESEED_EVENTS = ("push", "schedule", "workflow_dispatch")


@dataclass(frozen=True)
class Stored:
    files: tuple[Results, ...] = ()
    url: str | None = None  # of the run that measured
    waiting: str | None = None  # why there are none yet; that run's end will publish


def find_stored(api: Api, history: History, change: Change) -> Stored:
    trees = [GitTree(history.git, history.need(commit)) for commit in (change.head, change.base)]

    def newest(commit: str, events: tuple[str, ...]) -> Stored | None:
        # Any other workflow can be added with no approval, and could upload anything.
        runs = [
            run
            for run in api.runs(commit)
            if run.event in events and any(uses_the_action(tree, run.workflow) for tree in trees)
        ]
        if runs and all(run.held for run in runs):
            return Stored(url=runs[0].url, waiting="Waiting for a maintainer to let the check run")
        for run in runs:
            if not run.finished and run.id != change.ended_run and commit == change.head:
                return Stored(url=run.url, waiting="Measuring")
            if found := [a for a in api.artifacts(run.id) if a.name.startswith(ARTIFACT_PREFIX)]:
                return Stored(tuple(_read(api, run, artifact) for artifact in found), run.url)
        return None

    if stored := newest(change.head, ("pull_request",)):
        return stored
    # The ledger's own pull request starts no run. The reseed that opened it holds its results.
    parent = reseeded_from(history, change)
    return (newest(parent, _RESEED_EVENTS) if parent else None) or Stored()


def _read(api: Api, run: Run, artifact: Artifact) -> Results:
    if artifact.expired:
        message = f"the stored results have expired; run {run.workflow} again, or push a commit"
        raise CheckError(message, fault="results")
    try:
        with zipfile.ZipFile(io.BytesIO(api.download(artifact, MAX_RESULTS_BYTES))) as archive:
            (name,) = [name for name in archive.namelist() if name.endswith(".json")]
            data = archive.open(name).read(MAX_RESULTS_BYTES)
    except (zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError):
        message = "is not a zip file that holds one result file; run the check again"
        raise CheckError(message, file=artifact.name, fault="results") from None
    return loads(Results, data.decode("utf-8-sig", "replace"), artifact.name)
