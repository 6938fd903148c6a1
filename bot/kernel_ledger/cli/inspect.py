"""The commands that only look: `status`, `diff`, `devices`, `ops` and `schema`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from kernel_ledger.cli import options as flag


def status(
    kernels: flag.Kernels = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show which kernels are audited, stale, failing and preferred, by device. Needs no GPU."""
    from kernel_ledger.cli.terminal import show
    from kernel_ledger.ledger.plan import plan_checkout
    from kernel_ledger.ledger.selection import select
    from kernel_ledger.ledger.standing import standings, uncontracted
    from kernel_ledger.report import listings

    _, plan = plan_checkout(Path.cwd())
    names = set(select(plan, kernels or ()))
    found = [standing for standing in standings(plan.head) if standing.kernel in names]
    sources = [] if kernels else uncontracted(plan.head)
    if as_json:
        print(listings.status_json(found, sources, plan.head.problems))
    else:
        show(listings.status(found, sources, plan.head.problems))
    raise typer.Exit(2 if plan.head.problems else 0)


def diff(
    first: Annotated[Path, typer.Argument(metavar="A.json")],
    second: Annotated[Path, typer.Argument(metavar="B.json")],
) -> None:
    """Show two result files side by side, as before and after a driver upgrade."""
    from kernel_ledger.cli.terminal import show
    from kernel_ledger.ledger.records import read_results
    from kernel_ledger.report import listings

    show(listings.difference(read_results(first), read_results(second)))


def devices() -> None:
    """List the devices that kernels can run on, and say how to get those that are missing."""
    from kernel_ledger.backends import BACKENDS
    from kernel_ledger.backends.base import NoDeviceError
    from kernel_ledger.cli.terminal import show
    from kernel_ledger.report import listings

    for backend in BACKENDS.values():
        for platform in backend.platforms:
            try:
                show(listings.devices(platform, backend.runtime.devices(platform)))
            except NoDeviceError as error:
                show(listings.no_device(platform, str(error)))


def ops(name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None) -> None:
    """List the catalogue, or show one op's tensors, parameters and an example contract."""
    from kernel_ledger.cli.terminal import show
    from kernel_ledger.core.problems import CheckError, unknown
    from kernel_ledger.ops.catalogue import CATALOGUE
    from kernel_ledger.report import op_page

    if name is not None and name not in CATALOGUE:
        raise CheckError(unknown("op", name, CATALOGUE))
    show(op_page.page(CATALOGUE[name]) if name else op_page.catalogue(CATALOGUE.values()))


def schema() -> None:
    """Print the JSON Schema of a contract file, for an editor."""
    from kernel_ledger.contracts.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
