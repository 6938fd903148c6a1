"""Where an `#include` or a Python `import` leads. Files are read here, and never run."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kernel_ledger.core.tree import Tree

BINARY_SUFFIXES = (".cubin", ".fatbin")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Function:
    """A function of the repository's own, written `refs.py:fn`."""

    path: str
    name: str

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"


def find_include(tree: Tree, name: str, including: str, folders: Sequence[str]) -> str | None:
    """The file that an `#include` names: beside the file that holds it, or in an include folder."""
    return next(_existing(tree, [name], (posixpath.dirname(including), *folders)), None)


def import_roots(path: str, pythonpath: Sequence[str]) -> tuple[str, ...]:
    """The folders that a Python file's imports are looked up in, in order."""
    return (*pythonpath, posixpath.dirname(path) or ".", ".")


def closure(tree: Tree, paths: Sequence[str], folders: Sequence[str] = ()) -> list[str]:
    """The files, then all in the repository that they include or import, under any condition."""
    found = list(dict.fromkeys(paths))
    roots = [root for path in paths for root in import_roots(path, folders)]
    for path in found:
        text = "" if path.endswith(BINARY_SUFFIXES) else tree.text(path) or ""
        if path.endswith(".py"):
            used = list(_imports(tree, path, text, roots))
        else:
            beside = (posixpath.dirname(path), *folders)
            used = list(_existing(tree, INCLUDE.findall(text), beside))
        found += [file for file in dict.fromkeys(used) if file not in found]
    return found


def _imports(tree: Tree, path: str, text: str, roots: Sequence[str]) -> Iterator[str]:
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return  # It imports nothing, and running it will say why.
    # Importing a module runs the packages round it too.
    yield from _existing(tree, ["__init__.py"], [posixpath.dirname(path)])
    if path.endswith("/__init__.py"):
        yield from _existing(tree, ["../__init__.py"], [posixpath.dirname(path)])
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _existing(tree, _module_files(alias.name), roots)
        elif isinstance(node, ast.ImportFrom):
            package = posixpath.join(posixpath.dirname(path), *[".."] * (node.level - 1))
            for alias in node.names:
                module = f"{node.module}.{alias.name}" if node.module else alias.name
                yield from _existing(
                    tree, _module_files(module), [package] if node.level else roots
                )


def _module_files(module: str) -> list[str]:
    parts = module.split(".")
    stems = ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
    return [stem + ending for stem in stems for ending in ("/__init__.py", ".py")]


def _existing(tree: Tree, names: Sequence[str], folders: Sequence[str]) -> Iterator[str]:
    for name in names:
        for folder in dict.fromkeys(folders):
            path = posixpath.normpath(posixpath.join(folder, name))
            if tree.read(path) is not None:
                yield path
