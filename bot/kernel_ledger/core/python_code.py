"""A Python file's top level, read and never run: what it defines, and what importing does."""

from __future__ import annotations

import ast
import re
import symtable
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

# Calls into these only build a value, so a definition that makes one does nothing until it is used.
_INERT = (
    *("dataclasses", "enum", "functools", "math", "typing", "numba", "pytest", "triton"),
    *("torch.amp", "torch.autograd.Function", "torch.compile", "torch.jit", "torch.nn.Module"),
    *("torch.no_grad", "cupy.RawKernel", "cupy.ElementwiseKernel"),
    *("numpy.arange", "numpy.array", "numpy.full", "numpy.linspace", "numpy.ones", "numpy.zeros"),
)
_INERT_BUILTINS = ("staticmethod", "classmethod", "property", "range", "int", "float", "dict")
# With one argument NumPy's other functions do too, but for its settings. A second may be an `out`.
_NUMPY_VALUE = re.compile(r"numpy\.(?!set)\w+")
_MAKE_NAMES = ("globals", "locals", "vars", "exec", "setattr")
_PLAIN_TARGET = ast.Name | ast.Tuple


class Import(NamedTuple):
    """One name of an import statement."""

    module: str
    level: int = 0
    member: str | None = None  # in `from module import member`
    alias: str | None = None

    @property
    def binds(self) -> str:
        return self.alias or self.member or self.module.partition(".")[0]

    @property
    def bound_to(self) -> str:
        """The full name of what it binds."""
        if self.member:
            return "." * self.level + f"{self.module}.{self.member}"
        return self.module if self.alias else self.binds


@dataclass
class Module:
    imports: list[Import] = field(default_factory=list)
    definitions: dict[str, list[ast.stmt]] = field(default_factory=dict)  # idle until they are used
    effects: list[ast.stmt] = field(default_factory=list)  # every other statement

    def may_define(self, name: str) -> bool:
        if name in self.names or "__getattr__" in self.names or "*" in self.names:
            return True
        nodes = (node for effect in self.effects for node in ast.walk(effect))
        return any(isinstance(n, ast.Name) and n.id in _MAKE_NAMES for n in nodes)

    @property
    def names(self) -> list[str]:
        found = [*self.definitions, *(one.binds for one in self.imports)]
        for node in (node for effect in self.effects for node in ast.walk(effect)):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                found.append(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                found.append(node.id)
            found += [one.binds for one in imports_in(node)]
        return found

    def stands_anywhere(self, statement: ast.stmt) -> bool:
        """Whether it is a function that means the same wherever in the file it is defined."""
        return (
            isinstance(statement, ast.FunctionDef)
            and self.definitions.get(statement.name) == [statement]
            and self._bindings[statement.name] == 1
            and not statement.decorator_list
            and not any(isinstance(node, ast.Name) for node in ast.walk(statement.args))
        )

    @cached_property
    def _bindings(self) -> Counter[str]:
        """An import of `*` may bind any name."""
        return Counter(() if "*" in self.names else self.names)

    def full_name(self, node: ast.expr) -> str:
        """`numpy.exp` for `np.exp`. Nothing, unless it starts at a name that was imported."""
        if isinstance(node, ast.Attribute):
            owner = self.full_name(node.value)
            return owner and f"{owner}.{node.attr}"
        name = node.id if isinstance(node, ast.Name) else None
        return next((one.bound_to for one in self.imports if one.binds == name), "")

    def _is_idle(self, node: ast.AST) -> bool:
        """Whether running a statement can do no more than bind its own name."""
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            return all(map(self._is_inert, node.decorator_list)) and self._is_idle(node.args)
        # A base of the repository's own may take note of its subclasses.
        if isinstance(node, ast.ClassDef) and (
            node.keywords or not all(map(self._is_inert, (*node.decorator_list, *node.bases)))
        ):
            return False
        if isinstance(node, ast.Call) and not self._only_builds(node):
            return False
        stores = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        if isinstance(node, ast.NamedExpr) or (stores and not isinstance(node, _PLAIN_TARGET)):
            return False
        return all(map(self._is_idle, ast.iter_child_nodes(node)))

    def _only_builds(self, call: ast.Call) -> bool:
        alone = len(call.args) == 1 and not (call.keywords or isinstance(call.args[0], ast.Starred))
        value = alone and _NUMPY_VALUE.fullmatch(self.full_name(call.func))
        return bool(value) or self._is_inert(call.func)

    def _is_inert(self, function: ast.expr) -> bool:
        if isinstance(function, ast.Call):
            return self._is_idle(function)
        if isinstance(function, ast.Name) and function.id in _INERT_BUILTINS:
            return True
        name = f"{self.full_name(function)}."
        return any(name.startswith(f"{prefix}.") for prefix in _INERT)


# A package's __init__.py often imports all of it, so every kernel in it leads to the same texts.
@lru_cache(maxsize=1024)
def read_module(text: str) -> Module:
    """Raises SyntaxError."""
    try:
        return _module(_Undocumented().visit(ast.parse(text)).body)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "it is nested too deeply") from None


def _module(statements: list[ast.stmt]) -> Module:
    module = Module([one for statement in statements for one in imports_in(statement)])
    for statement in statements:
        if isinstance(statement, ast.Import | ast.ImportFrom | ast.Pass):
            continue
        if isinstance(statement, ast.If) and (
            ast.unparse(statement.test) == "__name__ == '__main__'"
            or module.full_name(statement.test) == "typing.TYPE_CHECKING"
        ):
            module.effects += statement.orelse
        elif (names := _bound_by(statement)) and module._is_idle(statement):
            for name in names:
                module.definitions.setdefault(name, []).append(statement)
        else:
            module.effects.append(statement)
    return module


def imports_in(node: ast.AST) -> Iterator[Import]:
    if isinstance(node, ast.Import):
        yield from (Import(name.name, alias=name.asname) for name in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (Import(node.module or "", node.level, n.name, n.asname) for n in node.names)


@lru_cache(maxsize=4096)
def local_names(statement: ast.stmt) -> frozenset[str]:
    """The names that a function uses only for its own variables, and never for the module's."""
    own, shared = set[str](), set[str]()
    if isinstance(statement, ast.FunctionDef):
        with suppress(SyntaxError, RecursionError):
            scopes = [symtable.symtable(ast.unparse(statement), "", "exec")]
            for scope in scopes:
                scopes += scope.get_children()
                for symbol in scope.get_symbols():
                    (shared if symbol.is_global() else own).add(symbol.get_name())
            # Python 3.12 merges a comprehension's scope into the one round it.
            loops = (n.target for n in ast.walk(statement) if isinstance(n, ast.comprehension))
            shared.update(n.id for one in loops for n in ast.walk(one) if isinstance(n, ast.Name))
    return frozenset(own - shared)


def _bound_by(statement: ast.stmt) -> list[str]:
    """Python itself looks up names such as `__getattr__`, so those are never idle."""
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            names = [name]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            names = [name]
        case ast.Assign(targets=[ast.Tuple() as targets]):
            names = [node.id for node in ast.walk(targets) if isinstance(node, ast.Name)]
        case _:
            names = []
    return [
        name for name in names if not name.startswith("__") or name in ("__all__", "__version__")
    ]


class _Undocumented(ast.NodeTransformer):
    """Without docstrings, and without annotations that no decorator can act on."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if not node.decorator_list:
            node.returns = None
            for argument in (one for one in ast.walk(node.args) if isinstance(one, ast.arg)):
                argument.annotation = None
        self.generic_visit(node)
        node.body = node.body or [ast.Pass()]
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node
