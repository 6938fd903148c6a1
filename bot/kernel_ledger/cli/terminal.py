"""The command line's edges: the terminal, and the files that it writes."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from kernel_ledger.core.problems import writing
from kernel_ledger.report.text import Line

_CODES = {"bold": 1, "dim": 2, "bad": 31, "good": 32, "warn": 33}


def show(lines: Iterable[Line]) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for line in lines:
        spans = (
            f"\x1b[{_CODES[s.tone]}m{s.text}\x1b[0m" if coloured and s.tone else s.text
            for s in line
        )
        text = "".join(spans).rstrip() + "\n"
        sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.stdout.flush()


def write(file: Path, text: str) -> None:
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8", errors="replace")


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[float, Sequence[str]], None]]:
    """A bar on a terminal. A log gets a line every ten seconds instead."""
    if not sys.stderr.isatty():
        yield _Milestones(total)
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TextColumn("{task.completed:.0f}/{task.total}"), TimeElapsedColumn()
    bar = Progress(
        *columns, TextColumn("{task.description}"), console=Console(stderr=True), transient=True
    )
    with bar:
        task = bar.add_task("", total=total)
        yield lambda done, names: bar.update(task, completed=done, description=" ".join(names[:3]))


class _Milestones:
    def __init__(self, total: int) -> None:
        self.total = total
        self.next = time.monotonic() + 10

    def __call__(self, done: float, names: Sequence[str]) -> None:
        if names and time.monotonic() > self.next:
            self.next += 10
            print(f"{done / self.total:4.0%}  measuring {', '.join(names)}", file=sys.stderr)
