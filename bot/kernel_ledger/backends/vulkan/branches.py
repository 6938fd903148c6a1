"""Which `#if` branches glslc takes.

Its preprocessed text does not show a branch that holds only directives. So it is given a copy of
the files with a mark in each branch.
"""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from kernel_ledger.backends.base import KernelError, Span
from kernel_ledger.backends.vulkan import glslc
from kernel_ledger.core.problems import CheckError
from kernel_ledger.core.tree import DiskTree

_MARK = "kernel_ledger_branch_"


def taken(
    tree: DiskTree,
    sources: Sequence[str],
    arguments: Sequence[str],
    used: Iterable[str],
    spans: Sequence[Span],
) -> list[Span]:
    """`used` are the files that a compile with these arguments read."""
    with tempfile.TemporaryDirectory(prefix="kernel-ledger-") as folder:
        for path in (path for path in used if not os.path.normpath(path).startswith(("..", "/"))):
            real = tree.real(path)
            marks = {span[1]: i for i, span in enumerate(spans) if tree.real(span[0]) == real}
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_text(_marked(tree.text(path) or "", marks), encoding="utf-8")
        try:
            text = glslc.run(Path(folder), sources, [*arguments, "-E"]).data
        except (KernelError, CheckError):  # It reads outside the copy, so none is known to be.
            return []
    return [spans[int(index)] for index in re.findall(rf"{_MARK}(\d+)".encode(), text)]


def _marked(text: str, marks: Mapping[int, int]) -> str:
    """`marks` has an index for the first line of each body."""
    lines: list[str] = []
    waiting: list[str] = []
    for number, line in enumerate(text.split("\n"), start=1):
        waiting += [f"{_MARK}{marks[number]}"] if number in marks else []
        if not (lines and lines[-1].endswith("\\")):  # or the directive goes on
            lines += waiting
            waiting = []
        lines.append(line)
    return "\n".join(lines)
