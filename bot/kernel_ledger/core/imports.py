"""Where a Python `import` can lead. Files are read here, and never run."""

from __future__ import annotations

import ast
import posixpath
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import resolve_name
from typing import NamedTuple
from weakref import WeakKeyDictionary

from kernel_ledger.core.includes import Closure, import_roots, search
from kernel_ledger.core.tree import Tree

_INIT = "__init__.py"
# Going through expressions is slow, and few files give a reason to.
_WORTH_A_SEARCH = re.compile(r"import_module|__(?:import|file|path)__|\bsys\b|addsitedir")
_HOLDERS: WeakKeyDictionary[Tree, dict[str, set[str]]] = WeakKeyDictionary()


class Scan(NamedTuple):
    modules: tuple[tuple[str, int], ...] = ()  # each one's name, and how many dots lead it
    exports: tuple[str, ...] = ()  # `from package import *` imports the modules among these
    alters_path: bool = False  # whether it touches the folders that imports are looked up in
    knows_its_file: bool = False


def closure(tree: Tree, paths: Sequence[str], pythonpath: Sequence[str] = ()) -> Closure:
    """The files, then all in the repository that they can import, under any condition."""
    found = Closure(tree, paths)
    for path in paths:
        found.add(tree.real(path) or path)  # It is loaded from where its link leads.
    roots = [root for path in paths for root in roots_of(tree, path, pythonpath)]
    anywhere = entered = False
    placed: list[str] = []
    for index, path in enumerate(found.files):
        if tree.submodule_of(path):
            if not entered:
                found.guess_below(pythonpath, (".py",))
            entered = True
            continue
        scanned = scan(tree.text(path) or "")
        if scanned.knows_its_file:
            found.names.append((path, index))
        # Importing a module runs the packages round it too.
        package = posixpath.basename(path) == _INIT
        found.follow(index, _INIT, _packages(path, 1 + package))
        for module, level in (*scanned.modules, *((n, 1) for n in scanned.exports if package)):
            folders = _packages(path, level) if level else roots
            hits = [found.follow(index, name, folders) for name in _module_files(module, level)]
            if not level and any(hits):
                placed.append(module)
            elif not level:
                found.guess(_namesakes(tree, module))
        if scanned.alters_path and not anywhere:
            found.guess(tree.submodules)  # Any of them may hold any name.
        anywhere |= scanned.alters_path
        while anywhere and placed:
            found.guess(_namesakes(tree, placed.pop()))
    return found


def imported_files(
    tree: Tree,
    module: str,
    level: int,
    importer: str,
    roots: Sequence[str],
    *,
    anywhere: bool = False,
    in_packages: bool = True,
) -> list[str]:
    """The files that one import can lead to, each package before what is in it.

    `from a import b` is the module `a.b`. One that the roots don't hold, or with `anywhere` any,
    leads to every file of its name; without `in_packages`, but for those inside another package.
    """
    folders = _packages(importer, level) if level else roots
    names = _module_files(module, level)
    files = [path for name in names for _, path in search(tree, name, folders)]
    if not level and (anywhere or not files):
        files += _namesakes(tree, module, in_packages)
    return list(dict.fromkeys(files))


def roots_of(tree: Tree, path: str, pythonpath: Sequence[str]) -> tuple[str, ...]:
    """The folders that `loading` puts on `sys.path` for a file, in order."""
    home = folder = posixpath.dirname(tree.real(path) or path)
    while home and tree.read(f"{home}/{_INIT}") is not None:
        home = posixpath.dirname(home)
    return (home or ".",) * (home != folder) + import_roots(path, pythonpath)


# A package's __init__.py often imports all of it, so every kernel in it leads to the same texts.
@lru_cache(maxsize=4096)
def scan(text: str) -> Scan:
    try:
        nodes: list[ast.AST] = [ast.parse(text)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Scan()  # It imports nothing, and running it will say why.
    whole = _WORTH_A_SEARCH.search(text) is not None
    for node in nodes:
        nodes += [n for n in ast.iter_child_nodes(node) if whole or not isinstance(n, ast.expr)]
    aliases = {n.asname: n.name for n in nodes if isinstance(n, ast.alias) and n.asname}

    def name_of(node: ast.AST) -> str | None:
        if isinstance(node, ast.Name):
            return aliases.get(node.id, node.id)
        return node.attr if isinstance(node, ast.Attribute) else None

    modules: list[tuple[str, int]] = []
    exports: list[str] = []
    for node in nodes:
        match node:
            case ast.Import(names):
                modules += [(alias.name, 0) for alias in names]
            case ast.ImportFrom(module, names, level):
                modules += [(f"{module}.{a.name}" if module else a.name, level) for a in names]
            case ast.Call(function) if name_of(function) in ("import_module", "__import__"):
                modules += _called_for(node)
            case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
                exports += filter(None, map(_literal, items))
    used = set(map(name_of, nodes))
    owners = (name_of(n.value) for n in nodes if isinstance(n, ast.Attribute) and n.attr == "path")
    alters = "sys" in owners or ("sys.path", 0) in modules or used & {"addsitedir", "__path__"}
    return Scan(tuple(dict.fromkeys(modules)), tuple(exports), bool(alters), "__file__" in used)


def _called_for(call: ast.Call) -> Iterator[tuple[str, int]]:
    given = dict(zip(("name", "package"), call.args, strict=False))
    given |= {keyword.arg or "": keyword.value for keyword in call.keywords}
    name, package = _literal(given.get("name")), _literal(given.get("package"))
    if package:
        with suppress(ImportError):  # It has more dots than the package has levels.
            name = resolve_name(name, package)
    if name:
        yield name.lstrip("."), len(name) - len(name.lstrip("."))


def _literal(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def _packages(importer: str, level: int) -> list[str]:
    """Above a linked folder lie two: which one is the package depends on how it was imported."""
    folder = posixpath.join(posixpath.dirname(importer), *[".."] * (level - 1))
    return [posixpath.normpath(folder), folder] if level > 1 else [folder]


def _module_files(module: str, level: int = 0) -> list[str]:
    parts = module.split(".")
    stems = ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
    return [_INIT] * bool(level) + [s + ending for s in stems for ending in (f"/{_INIT}", ".py")]


def _namesakes(tree: Tree, module: str, in_packages: bool = True) -> list[str]:
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names:
        return []
    folders = sorted(_holders(tree).get(top, ()))
    if not in_packages:
        folders = [one for one in folders if tree.read(posixpath.join(one, _INIT)) is None]
    return [path for name in _module_files(module) for _, path in search(tree, name, folders)]


def _holders(tree: Tree) -> dict[str, set[str]]:
    """For each name, the folders that hold a module or a package of that name."""
    if tree not in _HOLDERS:
        holders = _HOLDERS[tree] = {}
        for path in tree.versioned:
            stem = path.removesuffix(".py")
            # A name with no suffix may be a submodule or a link to a package.
            if "." not in stem.rpartition("/")[2] and "-packages/" not in path:
                while stem:
                    stem, _, name = stem.rpartition("/")
                    holders.setdefault(name, set()).add(stem)
    return _HOLDERS[tree]
