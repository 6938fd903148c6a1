"""Reading the small languages inside a contract: names, expressions and `file.py:function`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.expressions import SIZE_ARITIES, Expression, LayoutName, layout_of, parse
from kernel_ledger.core.includes import Function
from kernel_ledger.core.problems import unknown
from kernel_ledger.core.tree import inside
from kernel_ledger.core.validation import Mistake, at


@dataclass(frozen=True)
class Scope:
    """The names that an expression may use. `definitions` are written out as it is read."""

    names: Collection[str]
    definitions: Mapping[str, Expression] = field(default_factory=dict)
    # The tensors whose strides and offsets may be used, each with its rank if that is known.
    ranks: Mapping[str, int | None] | None = None

    def read(self, source: str | Number) -> Expression:
        return self.admit(parse(source))

    def admit(self, expression: Expression, also: Collection[str] = ()) -> Expression:
        """`also` are names that are not allowed, but that the author may have meant."""
        written = self._written_out(expression, also)
        for found in filter(None, map(layout_of, sorted(written.names))):
            self._check_layout(found)
        return written

    def _check_layout(self, found: LayoutName) -> None:
        if self.ranks is None:
            raise ValueError(f"only a launch or `requires` can use {found}; use sizes here")
        rank = self.ranks[known("tensor", found.tensor, self.ranks)]
        if found.axis is not None and rank is not None and not -rank <= found.axis < rank:
            axes = f"use an axis from {-rank} to {rank - 1}" if rank else "it is a scalar"
            raise ValueError(f"{found.tensor} has no axis {found.axis}, so no {found}; {axes}")

    def _written_out(self, expression: Expression, also: Collection[str] = ()) -> Expression:
        expression.check_calls(SIZE_ARITIES)
        for name in sorted(expression.names):
            if name not in self.names and name not in self.definitions and not layout_of(name):
                if name in also:
                    raise ValueError(f"{name} is a tensor, so it can't be part of `{expression}`")
                raise ValueError(unknown("name", name, [*self.names, *self.definitions, *also]))
        return expression.substitute(self.definitions)

    def optional(self, source: str | Number | None, *path: str | int) -> Expression | None:
        with at(*path):
            return None if source is None else self.read(source)

    def let(self, sources: Mapping[str, str | Number]) -> Scope:
        """With more definitions, which may use each other in any order."""
        needs = {}
        for name, source in sources.items():
            with at("let", name):
                if name in self.names or name in self.definitions:
                    raise ValueError(f"{name} is already a size or a parameter; rename it")
                needs[name] = parse(source).names.intersection(sources)
        scope = self
        try:
            for name in TopologicalSorter(needs).static_order():
                with at("let", name):
                    # Whether a stride may be used is for the place that uses this name to say.
                    written = scope._written_out(parse(sources[name]))
                    scope = replace(scope, definitions={**scope.definitions, name: written})
        except CycleError as cycle:
            raise Mistake(f"{' → '.join(cycle.args[1])} is a circle; break it", "let") from None
        return scope


def known(kind: str, name: str, names: Collection[str]) -> str:
    if name not in names:
        raise ValueError(unknown(kind, name, names))
    return name


def function(text: str) -> Function:
    path, _, name = text.rpartition(":")
    if not (path.endswith(".py") and all(part.isidentifier() for part in name.split("."))):
        raise ValueError(f"{text!r} names no function; write it as folder/file.py:function")
    return Function(inside(path), name)
