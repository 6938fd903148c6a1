"""The files that a source brings in, and the names by which it does. They are never run."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from kernel_ledger.core.tree import Tree


@dataclass(frozen=True)
class Function:
    """A function of the repository's own, written `refs.py:fn`."""

    path: str
    name: str

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"


class Closure:
    """Some sources, and the files that a scanner adds as it goes through `files`.

    `names` has every name that matters to the result, and no other. It points at a file by its
    index, so that moving a source with its headers changes nothing.
    """

    def __init__(self, tree: Tree, sources: Sequence[str]) -> None:
        self.tree = tree
        self.files: list[str] = []
        self.spellings: set[str] = set()  # through links, one file may have several
        self._indexes: dict[str, int] = {}
        self.names: list[object] = [(posixpath.splitext(p)[1], self.add(p)) for p in sources]

    def add(self, path: str) -> int:
        self.spellings.add(path)
        index = self._indexes.setdefault(_place(self.tree, path), len(self.files))
        if index == len(self.files):
            self.files.append(path)
        return index

    def follow(self, origin: int | None, name: str, folders: Iterable[str]) -> bool:
        """Add the file of that name in each folder, and say whether there is one."""
        ranks: dict[int, int] = {}
        for rank, path in search(self.tree, name, folders):
            ranks.setdefault(self.add(path), rank)
        if ranks:
            # Where a file lies matters only if it can hide another.
            self.names.append((origin, name, ranks if len(ranks) > 1 else list(ranks)))
        return bool(ranks)

    def guess(self, paths: Iterable[str]) -> None:
        """Add files that may be read, by names that no scanner can tell. Their paths count."""
        self.names += [(path, self.add(path)) for path in paths]

    def guess_below(self, folders: Iterable[str], suffixes: tuple[str, ...]) -> None:
        for folder in dict.fromkeys(self.tree.real(folder) for folder in folders):
            found = () if folder is None else self.tree.kept(folder)
            self.guess(p for p in found if p.endswith(suffixes) or self.tree.submodule_of(p))


def search(tree: Tree, name: str, folders: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each file of that name, with its folder's rank."""
    for rank, folder in enumerate(folders):
        path = posixpath.join(folder, name)
        if tree.read(path) is not None:
            # After a linked folder, `..` does not lead back.
            plain, place = posixpath.normpath(path), _place(tree, path)
            yield rank, plain if _place(tree, plain) == place else place


def find_include(tree: Tree, name: str, including: str, folders: Sequence[str]) -> str | None:
    """The file that an `#include` names: beside the file that holds it, or in an include folder."""
    found = search(tree, name, (posixpath.dirname(including), *folders))
    return next((path for _, path in found), None)


def import_roots(path: str, pythonpath: Sequence[str]) -> tuple[str, ...]:
    """The folders that a Python file's imports are looked up in, after its package's home."""
    return (*pythonpath, posixpath.dirname(path) or ".", ".")


def _place(tree: Tree, path: str) -> str:
    """A link to a file is a place of its own, since its includes are looked up beside it."""
    folder, name = posixpath.split(path)
    real = tree.real(folder)
    return path if real is None else posixpath.join(real, name)
