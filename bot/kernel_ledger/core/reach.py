"""The repository's Python that some functions can reach, found without running any of it.

It errs towards reaching too much: a definition is left out only if nothing that is kept names it.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath

from kernel_ledger.core.fingerprint import digest
from kernel_ledger.core.imports import imported_files, roots_of, scan
from kernel_ledger.core.includes import Function
from kernel_ledger.core.python_code import Import, Module, imports_in, local_names, read_module
from kernel_ledger.core.tree import Tree

# With these, code can get at a definition without naming it.
_OWN_NAMESPACE = {"globals", "vars", "eval", "exec", "modules", "__globals__", "__all__"}
_ANY_ATTRIBUTE = {"getattr", "attrgetter", "methodcaller", "getmembers", "__dict__"}
_ANY_MODULE = {"import_module", "__import__", "run_path", "run_module", "exec_module", "exec"}


class Reach:
    def __init__(
        self, tree: Tree, functions: Iterable[Function], pythonpath: Sequence[str]
    ) -> None:
        self._tree = tree
        self.modules: dict[str, Module] = {}  # by path, in the order of their first import
        self.strings: set[str] = set()  # the literals in all that is kept
        self._opaque: list[str] = []  # texts that are no Python: a submodule's, or broken
        self._kept: dict[str, set[ast.stmt | Import]] = defaultdict(set)
        self._needed: set[tuple[str, str]] = set()
        self._exposed: set[str] = set()  # modules that some code holds as an object
        self._attributes: set[str] = set()
        self._loads_modules = False  # by name, with no `import` statement
        # A list in place of recursion, which a long chain of helpers would exhaust.
        self._work: list[Callable[[], None]] = []

        functions = list(functions)
        self._names = [function.name for function in functions]
        self._roots = [root for one in functions for root in roots_of(tree, one.path, pythonpath)]
        self._anywhere = False  # whether some module has touched `sys.path`
        for function in functions:
            first, *rest = function.name.split(".")
            self._attributes.update(rest)
            self._load(function.path)
            self._need(function.path, first)
        self._settle()

    @property
    def digest(self) -> str:
        """It ignores comments, docstrings, layout and the files' paths."""
        parts = []
        for path, module in self.modules.items():
            statements = [one for one in self._kept[path] if isinstance(one, ast.stmt)]
            statements.sort(key=lambda statement: (statement.lineno, statement.col_offset))
            movable = sorted(ast.dump(one) for one in statements if module.stands_anywhere(one))
            code = [ast.dump(one) for one in statements if not module.stands_anywhere(one)]
            imports = [one for one in module.imports if one in self._kept[path]]
            # Of two imports of one name the later wins. Otherwise their order is idle.
            imports.sort(key=lambda one: one.binds)
            parts += [(imports, code, movable)] if imports or statements else []
        return digest(self._names, parts, self._opaque)

    def holds(self, path: str, name: str) -> bool:
        """Whether a top-level name can be reached."""
        return any(n == name and self._tree.real(p) == path for p, n in self._needed)

    def _files(self, one: Import, importer: str) -> list[str]:
        name = ".".join(filter(None, [one.module, one.member]))
        options = {"anywhere": self._anywhere, "in_packages": self._anywhere}
        return imported_files(self._tree, name, one.level, importer, self._roots, **options)

    def _settle(self) -> None:
        while self._work:
            while self._work:
                self._work.pop(0)()
            everything = not _ANY_ATTRIBUTE.isdisjoint(self._attributes)
            if self._loads_modules:
                self._exposed.update(path for path in self.modules if self._is_named(path))
            for path in sorted(self._exposed):
                for name in self.modules[path].names if everything else sorted(self._attributes):
                    self._need(path, name)

    def _is_named(self, path: str) -> bool:
        """Whether a string may stand for this module."""
        name = PurePosixPath(path.removesuffix("/__init__.py")).stem
        return any(name in re.split(r"\W+", text) for text in self.strings)

    def _load(self, path: str) -> None:
        if path in self.modules:
            return
        text, module = self._tree.text(path) or "", None
        with suppress(SyntaxError):
            module = None if self._tree.submodule_of(path) else read_module(text)
        self._opaque += [] if module else [text]
        self.modules[path] = module = module or Module()
        self._anywhere |= scan(text).alters_path
        for package in self._files(Import("", 1), path):
            self._load(package)
        for one in module.imports:
            self._work.append(partial(self._run_import, path, one))
        for effect in module.effects:
            self._keep(path, effect)

    def _run_import(self, path: str, one: Import) -> None:
        for file in self._files(one, path):
            self._load(file)

    def _need(self, path: str, name: str) -> None:
        if (path, name) in self._needed:
            return
        self._needed.add((path, name))
        module = self.modules[path]
        for statement in module.definitions.get(name, ()):
            self._keep(path, statement)
        for one in module.imports:
            if one.binds in (name, "*"):
                self._kept[path].add(one)
                self._work.append(partial(self._use, path, one, name))

    def _use(self, path: str, one: Import, name: str) -> None:
        self._run_import(path, one)
        owners = self._files(Import(one.module, one.level), path) if one.member else ()
        for file in self._files(one, path):
            if file in owners:
                self._need(file, name if one.member == "*" else one.member or name)
            else:
                self._exposed.add(file)

    def _keep(self, path: str, statement: ast.stmt) -> None:
        if statement not in self._kept[path]:
            self._kept[path].add(statement)
            self._work.append(partial(self._follow, path, statement))

    def _follow(self, path: str, statement: ast.stmt) -> None:
        module, words = self.modules[path], set()
        for node in ast.walk(statement):
            if isinstance(node, ast.Name):
                words.add(node.id)
                if node.id not in local_names(statement):
                    self._need(path, node.id)
            elif isinstance(node, ast.Attribute):
                words.add(node.attr)
                if not self._is_foreign(path, module.full_name(node.value)):
                    self._attributes.add(node.attr)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                self.strings.add(node.value)
            for one in imports_in(node):
                self._use(path, one, one.binds)
                if one.member == "*":
                    self._exposed.update(self._files(one, path))
                    words |= _ANY_ATTRIBUTE
        if words & _ANY_MODULE:
            self._loads_modules = True
            words |= _ANY_ATTRIBUTE
        if words & _OWN_NAMESPACE:
            self._exposed.add(path)
            words |= _ANY_ATTRIBUTE
        self._attributes |= words & _ANY_ATTRIBUTE

    def _is_foreign(self, path: str, name: str) -> bool:
        """`np.exp` says nothing of a function of the repository's that is called exp."""
        return name[:1].isidentifier() and not self._files(Import(name.partition(".")[0]), path)
