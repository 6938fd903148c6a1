"""`init`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from kernel_ledger.cli import options as flag


def init(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A kernel's source file.")],
    op: Annotated[str, typer.Option("--op", metavar="OP", help="One that `ops` lists.")],
    entry: Annotated[
        str | None, typer.Option(metavar="FUNCTION", help="Where the op's name does not tell.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="KERNEL", help="By default, the entry's or the file's.")
    ] = None,
    device: flag.Device = None,
    timeout: flag.Timeout = None,
) -> None:
    """Draft a contract from a kernel's source, with claims from a measurement.

    Exits 1 if the kernel fails its draft, which is written all the same.
    """
    from kernel_ledger.cli.terminal import progress_bar, show
    from kernel_ledger.draft.drafting import Request, draft
    from kernel_ledger.draft.saving import missing_workflows, save
    from kernel_ledger.engine.job import Options
    from kernel_ledger.ledger.plan import plan_checkout
    from kernel_ledger.report import explanation, text

    root, plan = plan_checkout(Path.cwd())
    with progress_bar(1) as progress:
        request = Request(source, op, entry, name, Options(device, timeout))
        drafted = draft(root, plan.head, request, progress)
    workflows = missing_workflows(root)
    save(root, {drafted.file: drafted.text, **workflows})

    show(explanation.drafted(drafted.file, drafted.text, workflows))
    if drafted.failure:
        show(text.judgement(drafted.failure))
    show(explanation.next_step(drafted.name, drafted.standing, drafted.state))
    raise typer.Exit(1 if drafted.failure else 0)
