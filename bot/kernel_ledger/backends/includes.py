"""Where `#include` can lead, for every language that has it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from kernel_ledger.backends.directives import HEADER_SUFFIXES, Macros, Scan
from kernel_ledger.core.includes import Closure
from kernel_ledger.core.tree import Tree

_FILE_NAME = re.compile(r'"[^"]*"|<[^>]*>')


@dataclass(frozen=True)
class Search:
    """What a compiler is told about where files are."""

    folders: tuple[str, ...] = ()
    quoted: tuple[str, ...] = ()  # searched first, and only for a name in quotes
    forced: tuple[str, ...] = ()  # included before the sources
    macros: Macros = ()
    files: tuple[str, ...] = ()  # that the compiler reads besides


def closure(
    tree: Tree,
    sources: Sequence[str],
    search: Search,
    scan: Callable[[str], Scan],
    suffixes: tuple[str, ...],
) -> Closure:
    """Under any condition, and with any value that a macro is given anywhere.

    Where that can't be worked out, every file with one of `suffixes`, or a header's, counts in
    the folders that are searched.
    """
    found, headers = Closure(tree, sources), (*suffixes, *HEADER_SUFFIXES)
    for name in search.files:
        found.follow(None, name, [""])
    for name in search.forced:
        found.follow(None, name, ("", *search.quoted, *search.folders))
    bodies: dict[str, dict[str, None]] = {}
    guessed: set[str] = set()

    def define(macros: Macros) -> None:
        for name, body in macros:
            bodies.setdefault(name.partition("(")[0], {})["(" if "(" in name else body] = None

    def guess(folders: Iterable[str]) -> None:
        found.guess_below([folder for folder in folders if folder not in guessed], headers)
        guessed.update(folders)

    def include(index: int, operand: str | None) -> None:
        quoted = (posixpath.dirname(found.files[index]), *search.quoted, *search.folders)
        if operand is None:
            guess(quoted)
        else:
            found.follow(index, operand[1:-1], quoted if operand[0] == '"' else search.folders)

    define(search.macros)
    computed: list[tuple[int, str]] = []
    done: set[tuple[int, str | None]] = set()
    for index, path in enumerate(found.files):
        if tree.submodule_of(path):
            guess((*search.quoted, *search.folders))
        else:
            scanned = scan(tree.text(path) or "")
            define(scanned.macros)
            for operand in scanned.includes:
                if name_given := _FILE_NAME.match(operand):
                    include(index, name_given[0])
                else:
                    computed.append((index, operand))
        if index + 1 == len(found.files):  # Any file so far may have defined the macro.
            for origin, operand in computed:
                for value in _values(operand, bodies):
                    if (origin, value) not in done:
                        done.add((origin, value))
                        include(origin, value)
    return found


def _values(operand: str, bodies: Mapping[str, Iterable[str]]) -> Iterator[str | None]:
    """The file names that a macro can stand for, and None for one that takes a preprocessor."""
    texts = [operand]
    for text in texts:
        if text.isidentifier():
            texts += [body for body in bodies.get(text, ()) if body and body not in texts]
        else:
            expands = text[0] == "<" and any(word in bodies for word in re.findall(r"\w+", text))
            yield text if _FILE_NAME.fullmatch(text) and not expands else None
