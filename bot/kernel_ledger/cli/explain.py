"""`explain`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from kernel_ledger.cli import options as flag


def explain(
    kernel: Annotated[str, typer.Argument(metavar="KERNEL")],
    case: Annotated[
        str | None, typer.Option(metavar="LABEL", help="As a failure printed it; else the worst.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the plot and the tensors.")] = Path(
        "kernel-ledger-out"
    ),
    device: flag.Device = None,
    timeout: flag.Timeout = None,
    exhaustive: flag.Exhaustive = False,
) -> None:
    """Replay a kernel's worst case: its launch, its worst elements, a plot and the tensors.

    Exits 1 if a claim fails there.
    """
    from kernel_ledger.cases.case import Case
    from kernel_ledger.cli.terminal import progress_bar, show, write
    from kernel_ledger.core.problems import CheckError
    from kernel_ledger.engine.job import Options
    from kernel_ledger.engine.launching import dispatches
    from kernel_ledger.engine.scheduling import measure
    from kernel_ledger.ledger.plan import plan_checkout
    from kernel_ledger.ledger.records import EXIT_CODES
    from kernel_ledger.ledger.selection import select, unrelated
    from kernel_ledger.ledger.verdict import judge
    from kernel_ledger.report import explanation, text
    from kernel_ledger.report.html import render_html

    root, plan = plan_checkout(Path.cwd())
    names = select(plan, [kernel])
    if len(names) > 1:
        raise CheckError(f"{kernel!r} names {len(names)} kernels; explain takes one")
    options = Options(
        device, timeout, exhaustive, case=case, profiles=True, artifacts=out, always_save=True
    )
    with progress_bar(1) as progress:
        measurement = measure(root, plan, names, options, progress)
    # One case speaks for only some of the claims, so the others are not missed.
    judgement = judge(plan, measurement, () if case else names, unrelated=unrelated(plan, [kernel]))

    # A kernel that crashes leaves no profile, and then its launch is the one thing to look at.
    labels = [profile.case for profile in measurement.profiles]
    for label in labels or ([case] if case and measurement.records else []):
        contract = plan.head.contracts[names[0]]
        worst = Case.parse(label, contract)
        shapes = {name: contract.op.shape(name, worst.values) for name in contract.dtypes}
        show(explanation.launch(contract, worst.label, shapes, dispatches(contract, worst)))
    for profile in measurement.profiles:
        from kernel_ledger.report.plot import save_plot

        page, picture = (out / f"{profile.kernel}{suffix}" for suffix in (".html", ".png"))
        write(page, render_html(judgement))
        save_plot(profile, picture)
        show(explanation.findings(profile, [page.with_suffix(".npz"), page, picture]))
    show(text.judgement(judgement))
    raise typer.Exit(EXIT_CODES[judgement.verdict])
