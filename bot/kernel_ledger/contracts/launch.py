"""A launch as a contract states it, and as it works out for one case."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from kernel_ledger.backends.dispatch import (
    Argument,
    Arguments,
    Dispatch,
    Scalar,
    TensorName,
    Verbatim,
)
from kernel_ledger.core.dtypes import DType, Number
from kernel_ledger.core.expressions import Expression
from kernel_ledger.ops.model import Values


@dataclass(frozen=True)
class Computed:
    """A scalar that depends on the case: `u32(rows)`, or just `rows`."""

    expression: Expression
    dtype: DType | None = None

    def at(self, values: Values) -> Scalar | Verbatim | None:
        value: Number | str | None = self.expression(values)
        if not isinstance(value, Number):
            if self.dtype:
                remedy = "turn it into one, as in `cap or 0` or `mode == 'sum'`"
                raise ValueError(f"`{self.expression}` is given {value!r}, not a number; {remedy}")
            return None if value is None else Verbatim(value)
        try:
            return Scalar(self.dtype.scalar(value) if self.dtype else value, self.dtype)
        except ValueError as error:
            raise ValueError(f"in `{self.expression}`, {error}") from None


Template = (
    TensorName | Computed | Verbatim | tuple["Template", ...] | Mapping[str, "Template"] | None
)


@dataclass(frozen=True)
class Step:
    entry: str
    args: Template
    grid: tuple[Expression, ...] = ()
    block: tuple[Expression, ...] = ()
    shared: Expression | None = None
    defines: Mapping[str, Computed | Verbatim] = field(default_factory=dict)
    sources: tuple[int, ...] = ()  # places in `Code.sources`, where it does not take them all

    @cached_property
    def tensors(self) -> frozenset[str]:
        return frozenset(leaf.name for leaf in _leaves(self.args) if isinstance(leaf, TensorName))

    @cached_property
    def told(self) -> frozenset[str]:
        """The sizes, parameters, strides and offsets that the kernel's code can see."""
        leaves = (leaf for leaf in _leaves((self.args, self.defines)) if isinstance(leaf, Computed))
        return frozenset(name for leaf in leaves for name in leaf.expression.names)

    @cached_property
    def names(self) -> frozenset[str]:
        """All of those that this step depends on."""
        geometry = [*self.grid, *self.block, *filter(None, [self.shared])]
        return self.told.union(*(expression.names for expression in geometry))

    def at(self, values: Values) -> Dispatch:
        """Raises ValueError where an expression has no value, or one of the wrong kind."""
        return Dispatch(
            self.entry,
            cast(Arguments, _argument(self.args, values)),
            _extent(self.grid, values),
            _extent(self.block, values),
            whole(self.shared, values) if self.shared else 0,
            {name: _define(value, values) for name, value in self.defines.items()},
            self.sources,
            len(self.block),
        )


@dataclass(frozen=True)
class Scratch:
    shape: tuple[Expression, ...]
    dtype: DType


def whole(expression: Expression, values: Values) -> int:
    value = expression(values)
    if not (isinstance(value, Number) and value >= 0 and value % 1 == 0):
        raise ValueError(f"`{expression}` is {value}, not a count; round it with ceil() or //")
    return int(value)


def _extent(axes: tuple[Expression, ...], values: Values) -> tuple[int, int, int]:
    x, y, z = [*(whole(axis, values) for axis in axes), 1, 1, 1][:3]
    return x, y, z


def _define(value: Computed | Verbatim, values: Values) -> Number | str:
    if isinstance(value, Computed):
        return cast(Scalar, value.at(values)).value  # it has a dtype
    return cast(Number | str, value.value)


def _argument(template: Template, values: Values) -> Argument:
    if isinstance(template, tuple):
        return tuple(_argument(item, values) for item in template)
    if isinstance(template, Mapping):
        return {name: _argument(item, values) for name, item in template.items()}
    return template.at(values) if isinstance(template, Computed) else template


def _leaves(template: Template) -> Iterator[Template]:
    if isinstance(template, tuple | Mapping):
        for item in template if isinstance(template, tuple) else template.values():
            yield from _leaves(item)
    else:
        yield template
