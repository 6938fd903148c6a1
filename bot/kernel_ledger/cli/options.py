"""The arguments and flags that several commands share."""

from __future__ import annotations

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernel_ledger.backends import BACKENDS

if TYPE_CHECKING:
    BackendName = str
else:
    BackendName = StrEnum("BackendName", list(BACKENDS))


def _positive(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise typer.BadParameter("must be a number of seconds above 0")
    return seconds


Kernels = Annotated[
    list[str] | None, typer.Argument(metavar="[KERNEL]...", help="Names or globs; all by default.")
]
Backend = Annotated[BackendName | None, typer.Option(help="Only this back end's kernels.")]
Device = Annotated[
    str | None, typer.Option(metavar="SUBSTRING", help="The GPU; a discrete card by default.")
]
Shard = Annotated[str, typer.Option(metavar="I/N", help="Only this share of the kernels.")]
Timeout = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        callback=_positive,
        help="For each kernel; 120 by default, or 1800 with --exhaustive.",
    ),
]
Exhaustive = Annotated[
    bool, typer.Option("--exhaustive", help="Try every value in an elementwise kernel's range.")
]
Json = Annotated[
    Path | None,
    typer.Option("--json", metavar="FILE", help="Write the results, whatever they are."),
]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report with plots.")]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")]
Artifacts = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Save each failing kernel's worst tensors.")
]
