"""`check` and `seed`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernel_ledger.cli import options as flag

if TYPE_CHECKING:
    from kernel_ledger.ledger.verdict import Judgement


def check(
    kernels: flag.Kernels = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="Judge only what changed since this branch.")
    ] = None,
    backend: flag.Backend = None,
    device: flag.Device = None,
    shard: flag.Shard = "1/1",
    timeout: flag.Timeout = None,
    exhaustive: flag.Exhaustive = False,
    seed: Annotated[int, typer.Option(min=0, help="Draw other inputs than the ledger's.")] = 0,
    json: flag.Json = None,
    html: flag.Html = None,
    junit: flag.Junit = None,
    artifacts: flag.Artifacts = None,
) -> None:
    """Measure kernels and judge them against their claims. Writes nothing in the repository.

    Exits 0 on a pass, 1 if refused, 2 on an error, and 3 if the change needs approval.
    """
    from kernel_ledger.cli.terminal import progress_bar
    from kernel_ledger.engine.job import Options
    from kernel_ledger.engine.run import run
    from kernel_ledger.ledger.plan import plan_checkout

    def work() -> Judgement:
        root, plan = plan_checkout(Path.cwd(), base)
        options = Options(
            device, timeout, exhaustive, seed, profiles=bool(html), artifacts=artifacts
        )
        return run(root, plan, options, kernels or (), backend, shard, progress_bar)

    raise typer.Exit(_report(work, json, html, junit))


def seed(
    kernels: flag.Kernels = None,
    backend: flag.Backend = None,
    device: flag.Device = None,
    shard: flag.Shard = "1/1",
    timeout: flag.Timeout = None,
    exhaustive: flag.Exhaustive = False,
    json: flag.Json = None,
    html: flag.Html = None,
    junit: flag.Junit = None,
    artifacts: flag.Artifacts = None,
) -> None:
    """Measure kernels and merge the records into the ledger. A miss is written as a failure."""
    from kernel_ledger.cli.terminal import progress_bar, show
    from kernel_ledger.engine.job import Options
    from kernel_ledger.engine.run import run
    from kernel_ledger.ledger import store
    from kernel_ledger.ledger.plan import plan_checkout
    from kernel_ledger.report import text

    changed: dict[str, str | None] = {}

    def work() -> Judgement:
        root, plan = plan_checkout(Path.cwd())
        options = Options(device, timeout, exhaustive, profiles=bool(html), artifacts=artifacts)
        judgement = run(root, plan, options, kernels or (), backend, shard, progress_bar)
        results = judgement.results
        if results.records:
            filtered = bool(kernels or backend or device or results.shard != "1/1")
            changed.update(store.seed(root, plan.head.read, results.records, prune=not filtered))
        return judgement

    code = _report(work, json, html, junit)
    show(text.seeded(changed))
    raise typer.Exit(code)


def _report(
    work: Callable[[], Judgement], json: Path | None, html: Path | None, junit: Path | None
) -> int:
    from kernel_ledger.cli.terminal import show, write
    from kernel_ledger.core.problems import CheckError
    from kernel_ledger.ledger.records import EXIT_CODES, dumps
    from kernel_ledger.ledger.verdict import unjudged
    from kernel_ledger.report import text

    try:
        judgement = work()
    except CheckError as error:
        judgement = unjudged(error.problem)
    try:
        if json:
            write(json, dumps(judgement.results))
    finally:
        show(text.judgement(judgement))
    if html:
        from kernel_ledger.report.html import render_html

        write(html, render_html(judgement))
    if junit:
        from kernel_ledger.report.junit import render_junit

        write(junit, render_junit(judgement))
    return EXIT_CODES[judgement.verdict]
