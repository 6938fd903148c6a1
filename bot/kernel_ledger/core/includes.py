"""Where an `#include` or a Python `import` leads. Files are read here, and never run."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from kernel_ledger.core.tree import Tree

BINARY_SUFFIXES = (".cubin", ".fatbin")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)[">]', re.MULTILINE)
_COMMENTS = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Function:
    """A function of the repository's own, written `refs.py:fn`."""

    path: str
    name: str

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"


def without_comments(text: str) -> str:
    return _COMMENTS.sub(" ", text)


def find_include(tree: Tree, name: str, including: str, folders: Sequence[str]) -> str | None:
    """The file that an `#include` names: beside the file that holds it, or in an include folder."""
    places = _places([name], (posixpath.dirname(including), *folders))
    return next((path for path in places if tree.read(path) is not None), None)


def import_roots(path: str, pythonpath: Sequence[str]) -> tuple[str, ...]:
    """The folders that a Python file's imports are looked up in, in order."""
    return (*pythonpath, posixpath.dirname(path) or ".", ".")


def closure(tree: Tree, paths: Sequence[str], folders: Sequence[str] = ()) -> list[str]:
    """The files, then all in the repository that they include or import, under any condition."""
    found = list(dict.fromkeys(paths))
    roots = [root for path in paths for root in import_roots(path, folders)]
    tried = set(found)
    for path in found:
        text = "" if path.endswith(BINARY_SUFFIXES) else tree.text(path) or ""
        if path.endswith(".py"):
            candidates = _imports(path, text, roots)
        else:
            candidates = _places(INCLUDE.findall(text), (posixpath.dirname(path), *folders))
        fresh = [file for file in dict.fromkeys(candidates) if file not in tried]
        tried.update(fresh)
        found += [file for file in fresh if tree.read(file) is not None]
    return found


def _imports(path: str, text: str, roots: Sequence[str]) -> Iterator[str]:
    """The files that a module may import, whether they exist or not."""
    folder = posixpath.dirname(path)
    # Importing a module runs the packages round it too.
    yield from _places(["__init__.py"], [folder])
    if path.endswith("/__init__.py"):
        yield from _places(["../__init__.py"], [folder])
    for module, level in _imported(text):
        package = posixpath.join(folder, *[".."] * (level - 1))
        yield from _places(_module_files(module), [package] if level else roots)


# A package's __init__.py often imports all of it, so every kernel in it leads to the same texts.
@lru_cache(maxsize=4096)
def _imported(text: str) -> tuple[tuple[str, int], ...]:
    """Each module's name, and how many dots lead it."""
    try:
        nodes: list[ast.AST] = [ast.parse(text)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ()  # It imports nothing, and running it will say why.
    modules = []
    for node in nodes:
        if isinstance(node, ast.Import):
            modules += [(alias.name, 0) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            modules += [(prefix + alias.name, node.level) for alias in node.names]
        else:
            nodes += [n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.expr)]
    return tuple(modules)


def _module_files(module: str) -> list[str]:
    parts = module.split(".")
    stems = ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
    return [stem + ending for stem in stems for ending in ("/__init__.py", ".py")]


def _places(names: Sequence[str], folders: Sequence[str]) -> Iterator[str]:
    for name in names:
        for folder in dict.fromkeys(folders):
            yield posixpath.normpath(posixpath.join(folder, name))
