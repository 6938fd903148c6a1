"""The definitions and the `#if` branches of a C-like source, whose comments are already blank."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_CONDITIONAL = re.compile(r"\s*#\s*(if|ifdef|ifndef|elif|elifdef|elifndef|else|endif)\b")
_WORD = re.compile(r"\w+|\S")
# A constant, a type or a macro that starts a line, as those of a file's top level do.
_NAMED = re.compile(
    r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)(?:.*\\\n)*.*"
    r"|^struct\s+(\w+)\s*\{[^{}]*\}"
    r"|^(?:const|constexpr|static|__constant__|override|alias|using)\b[^=;:\[(){}]{0,200}?"
    r"(\w+)\s*(?:[:\[][^=;]{0,200})?=[^;]*;"
)
_MARK = re.compile(r"[(){};]")


class Definition(NamedTuple):
    name: str
    line: int
    words: tuple[str, ...]  # its text, without the layout
    is_entry: bool


@dataclass(frozen=True)
class Branch:
    """Two are equal if they have the same text under the same conditions, wherever they stand."""

    conditions: tuple[str, ...]  # the directives that lead to it, its own last
    words: tuple[str, ...]  # without those of the branches inside it
    first: int = field(compare=False)  # the lines of its body
    last: int = field(compare=False)


def definitions(code: str, head: str) -> Iterator[Definition]:
    """`head` matches up to a function's `(`, with the groups `name` and, for an entry, `entry`."""
    line, counted = 1, 0
    for found in re.finditer(head, code):
        line, counted = line + code.count("\n", counted, found.start("name")), found.start("name")
        if end := _end_of_body(code, found.end()):
            words = tuple(_WORD.findall(code, found.start(), end))
            yield Definition(found["name"], line, words, bool(found["entry"]))
    for found in _NAMED.finditer(code):
        yield Definition("".join(found.groups("")), 0, tuple(_WORD.findall(found[0])), False)


def entries(found: Iterable[Definition]) -> list[Definition]:
    """The entry points, each with the words of all that it calls or names."""
    named: dict[str, list[Definition]] = {}
    for one in found:
        named.setdefault(one.name, []).append(one)

    def whole(entry: Definition) -> Definition:
        words, called = list(entry.words), {entry.name}
        for word in words:
            if word in named and word not in called:
                called.add(word)
                words += [inner for one in named[word] for inner in one.words]
        return entry._replace(words=tuple(words))

    return [whole(one) for some in named.values() for one in some if one.is_entry]


def _end_of_body(code: str, start: int) -> int | None:
    """None for a mere declaration. A body that is never closed runs to the end."""
    depth = 0
    for mark in _MARK.finditer(code, start):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if depth <= 0 and mark[0] in ";}":
            return mark.end() if mark[0] == "}" else None
    return len(code)


def branches(code: str) -> Iterator[Branch]:
    """Those that hold anything of their own."""
    opened: list[tuple[tuple[str, ...], list[str], int]] = []
    lines = code.split("\n")
    for number, line in enumerate(lines, start=1):
        if not (directive := _CONDITIONAL.match(line)):
            if opened:
                opened[-1][1].extend(_WORD.findall(line))
            continue
        conditions = opened[-1][0] if opened else ()
        if opened and not directive[1].startswith("if"):
            _, words, first = opened.pop()
            if words:
                yield Branch(conditions, tuple(words), first, number - 1)
        if directive[1] != "endif":
            opened.append(((*conditions, " ".join(line.split())), [], number + 1))
    for conditions, words, first in opened:
        yield Branch(conditions, tuple(words), first, len(lines))
