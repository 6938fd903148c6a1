"""The commands. Each imports what it needs when it runs, so that an idle pull request is quick."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from kernel_ledger.cli import check, explain, init, inspect, lint, publish, reseed

_COMMANDS: tuple[Callable[..., None], ...] = (
    check.check,
    check.seed,
    inspect.status,
    inspect.diff,
    explain.explain,
    init.init,
    lint.lint,
    inspect.devices,
    inspect.ops,
    inspect.schema,
    publish.publish,
    reseed.reseed,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("kernel-ledger"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        help="Measure GPU kernels against their accuracy claims, and keep the evidence in git.",
        callback=_options,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
    )
    # Typer builds a parser for every flag of every command that it is given.
    named = [command for command in _COMMANDS if arguments[:1] == [command.__name__]]
    for command in named or _COMMANDS:
        app.command()(command)
    return app


def main() -> None:
    # A cancelled job should unwind, so that no worker keeps the GPU.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    from kernel_ledger.core.problems import CheckError
    from kernel_ledger.report.text import plain

    try:
        _app(sys.argv[1:])(prog_name="kernel-ledger")
    except CheckError as error:
        print(f"error: {plain(str(error))}", file=sys.stderr)
        sys.exit(2)
