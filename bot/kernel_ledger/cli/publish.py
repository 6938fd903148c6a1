"""`kernel-ledger publish`."""

import os
from pathlib import Path
from typing import Annotated

import typer

ResultFiles = Annotated[
    list[Path] | None,
    typer.Argument(metavar="RESULTS.json", help="What `check --json` wrote.", show_default=False),
]
AllowSoftware = Annotated[
    bool, typer.Option("--allow-software", help="Accept figures from a software adapter.")
]


def publish(
    results: ResultFiles = None,
    allow_software: AllowSoftware = False,
    report_only: Annotated[
        bool, typer.Option("--report-only", help="Comment, but set no status, and exit with 0.")
    ] = False,
) -> None:
    """Publish a verdict on GitHub: the status, a check run, a comment and the step summary.

    With no files, after a review or a run, it takes the results that the last run stored.
    On a schedule it reads again each success that rests on an approval, or on another base.
    """
    from kernel_ledger.core.git import Git
    from kernel_ledger.github.api import Api
    from kernel_ledger.github.history import History
    from kernel_ledger.github.job import WorkflowJob, exit_code
    from kernel_ledger.github.publish import Publisher
    from kernel_ledger.github.recheck import EVENTS, Rechecker

    job = WorkflowJob.from_environment(os.environ)
    history = History(Git.around(Path.cwd()), job)
    publisher = Publisher(job, Api(job), history, allow_software, report_only)
    if not results and job.event_name in EVENTS:
        raise typer.Exit(exit_code(Rechecker(publisher).run))
    raise typer.Exit(exit_code(lambda: publisher.run(results or [])))
