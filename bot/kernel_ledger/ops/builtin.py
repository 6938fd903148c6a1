"""The catalogue's own functions, which count in a revision by their code."""

from __future__ import annotations

import ast
import importlib.util
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from kernel_ledger.core.fingerprint import Deferred, Fingerprint, Fingerprinted, digest

# A module, and a name at its top level.
_Name = tuple[str, str]
_DECORATIVE = {"annotation", "returns", "ctx", "kind"}


@dataclass(frozen=True)
class Builtin(Fingerprinted):
    """A function at the top of a module, so that it reaches a worker by its import path."""

    function: Callable[..., Any]

    def __post_init__(self) -> None:
        if not self.function.__qualname__.isidentifier():
            raise TypeError(f"define {self.function.__qualname__} with `def`, at a module's top")

    def __str__(self) -> str:
        return self.function.__name__.lstrip("_")

    def __call__(self, names: Mapping[str, Any], *first: Any) -> Any:
        """After `first`, it is given those of the tensors, sizes and parameters that it names."""
        return self.function(*first, *(names[name] for name in self.parameters[len(first) :]))

    @property
    def parameters(self) -> tuple[str, ...]:
        code = self.function.__code__
        return code.co_varnames[: code.co_argcount]

    @cached_property
    def fingerprint(self) -> Fingerprint:
        module, name = self.function.__module__, self.function.__name__
        return Fingerprint(Deferred(code_digest, module, name), ())


@cache
def code_digest(module: str, name: str) -> str:
    """A hash of a definition and of all that it reaches in its package. Nothing is imported.

    Bytecode and `ast.dump` change from one Python to the next, so this spells the syntax itself.
    Comments, docstrings, annotations and layout don't count.
    """
    reached, spelled = [(module, name)], []
    for home, defined in reached:
        for spelling, uses in _read(home, defined):
            spelled.append(spelling)
            reached += [one for one in uses if one not in reached]
    return digest(*spelled)


@cache
def _read(module: str, name: str) -> list[tuple[object, list[_Name]]]:
    """Each statement that makes a name: as it is spelt, and the names that it uses."""
    found = []
    for statement in _definitions(module).get(name, ()):
        nodes: list[ast.AST] = []
        found.append((_spell(statement, nodes), list(dict.fromkeys(_uses(module, nodes)))))
    return found


@cache
def _definitions(module: str) -> dict[str, list[ast.stmt]]:
    """The statements that make each of a module's names."""
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin
    found: dict[str, list[ast.stmt]] = {}
    for statement in ast.parse(Path(spec.origin).read_bytes()).body:
        for name, making in _made(statement):
            found.setdefault(name, []).append(making)
    return found


def _made(statement: ast.stmt) -> Iterator[tuple[str, ast.stmt]]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            yield name, statement
        # One name at a time, since the others on the line may serve other ops.
        case ast.ImportFrom(module=module, names=aliases):
            yield from ((a.asname or a.name, ast.ImportFrom(module, [a], 0)) for a in aliases)
        case ast.Import(names=aliases):
            yield from ((a.asname or a.name.partition(".")[0], ast.Import([a])) for a in aliases)
        case ast.Assign(targets=targets):
            yield from ((name, statement) for target in targets for name in _names(target))
        case ast.AnnAssign(target=target) | ast.AugAssign(target=target):
            yield from ((name, statement) for name in _names(target))


def _uses(module: str, nodes: list[ast.AST]) -> Iterator[_Name]:
    package = module.rpartition(".")[0]
    for node in nodes:
        match node:
            case ast.Name(id=name):
                yield module, name
            case ast.ImportFrom(module=str(origin), names=aliases) if origin == package:
                for whole in (f"{package}.{alias.name}" for alias in aliases):
                    yield from ((whole, name) for name in _definitions(whole))
            case ast.ImportFrom(module=str(origin), names=aliases):
                if origin.startswith(f"{package}."):
                    yield from ((origin, alias.name) for alias in aliases)


def _names(target: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]


def _parts(node: ast.AST) -> Iterator[tuple[str, Any]]:
    """Without the empty ones, which is what a later Python's new fields are."""
    for key, part in sorted(ast.iter_fields(node)):
        if key == "body" and isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
            part = part[1:]
        if key not in _DECORATIVE and part not in (None, []):
            yield key, part


def _spell(part: object, met: list[ast.AST]) -> object:
    if isinstance(part, ast.AST):
        met.append(part)
        return type(part).__name__, [(key, _spell(inner, met)) for key, inner in _parts(part)]
    return [_spell(one, met) for one in part] if isinstance(part, list) else part
