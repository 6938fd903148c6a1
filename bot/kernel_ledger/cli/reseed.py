"""`kernel-ledger reseed`."""

import os
from pathlib import Path

import typer

from kernel_ledger.cli.publish import AllowSoftware, ResultFiles


def reseed(results: ResultFiles = None, allow_software: AllowSoftware = False) -> None:
    """Keep one pull request with the ledger's changes, and one issue for kernels that fail.

    It takes the results of a `check` of every kernel, at the commit that is checked out.
    """
    from kernel_ledger.core.git import Git
    from kernel_ledger.github.api import Api
    from kernel_ledger.github.history import History
    from kernel_ledger.github.job import WorkflowJob, exit_code
    from kernel_ledger.github.reseed import Reseeder

    job = WorkflowJob.from_environment(os.environ)
    reseeder = Reseeder(job, Api(job), History(Git.around(Path.cwd()), job), allow_software)
    raise typer.Exit(exit_code(lambda: reseeder.run(results or [])))
