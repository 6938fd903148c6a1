"""`lint`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from kernel_ledger.cli import options as flag


def lint(
    kernels: flag.Kernels = None,
    compile: Annotated[
        bool, typer.Option("--compile", help="Compile each kernel, and check its args.")
    ] = False,
    backend: flag.Backend = None,
) -> None:
    """Check the contracts, the settings and the ledger. Measures nothing."""
    from kernel_ledger.cli.terminal import progress_bar, show
    from kernel_ledger.engine.lint import lint
    from kernel_ledger.ledger.plan import plan_checkout
    from kernel_ledger.ledger.selection import select, unrelated
    from kernel_ledger.report import text

    root, plan = plan_checkout(Path.cwd())
    names = select(plan, kernels or (), backend)
    with progress_bar(len(names) or 1) as progress:
        found = lint(
            root, plan, names, progress, compile=compile, unrelated=unrelated(plan, kernels or ())
        )
    show(text.lint(found, len(names)))
    raise typer.Exit(2 if found.records or found.problems else 0)
