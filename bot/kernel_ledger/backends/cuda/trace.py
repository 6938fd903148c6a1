"""Which of a source's lines got through nvcc's preprocessor."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from kernel_ledger.backends.base import Remark
from kernel_ledger.backends.directives import directives, without_comments
from kernel_ledger.core.tree import Tree

# By the file's real path and the line's number.
Lines = Mapping[str, Mapping[int, str]]

_MARKER = re.compile(r'# (\d+) "(.*)"(?: \d)*')


def lines_of(tree: Tree, preprocessed: str) -> Lines:
    """The preprocessor leaves a line empty, or out, if it is in a branch that is not taken."""
    lines: dict[str, dict[int, str]] = {}
    path, number = None, 0
    for line in preprocessed.split("\n"):
        if marker := _MARKER.fullmatch(line):
            path, number = tree.real(re.sub(r"\\(.)", r"\1", marker[2])), int(marker[1])
            continue
        if path and line and tree.read(path) is not None:  # "<built-in>" is no file
            lines.setdefault(path, {})[number] = line
        number += 1
    return lines


def redefinitions(lines: Lines, defines: Mapping[str, str]) -> Iterator[Remark]:
    for path, own in lines.items():
        for number, line in own.items():
            for directive, rest in directives(without_comments(line)) if line[0] == "#" else ():
                name = re.split(r"\W", rest)[0]
                if directive not in ("define", "undef") or name not in defines:
                    continue
                if directive == "undef" or rest[len(name) :].split() != defines[name].split():
                    remedy = f"give a default under `#ifndef {name}`"
                    yield path, number, f"this #{directive} beats {name} in `defines`; {remedy}"
