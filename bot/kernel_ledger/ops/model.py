"""What an op is: tensors, parameters, shapes and a reference, all as data."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from kernel_ledger.core.dtypes import DType, Number
from kernel_ledger.core.expressions import Expression, parse
from kernel_ledger.core.fingerprint import Fingerprinted
from kernel_ledger.core.includes import Function
from kernel_ledger.core.intervals import Intervals, within

# Sizes and parameters, by name.
Values = Mapping[str, Number]

UNIT = within(1)
FINITE = within(sys.float_info.max)


@dataclass(frozen=True)
class Input:
    """`data` is stressed. A `weight` stays in its range, and a `table` follows from the case."""

    shape: tuple[Expression, ...]
    range: Intervals = UNIT
    domain: Intervals | None = None  # None: no more than the range is known to be valid
    role: Literal["data", "weight", "table"] = "data"
    optional: bool = False


@dataclass(frozen=True)
class Output:
    shape: tuple[Expression, ...]
    dtype: DType | None = None  # where it does not follow the inputs'


@dataclass(frozen=True)
class Op(Fingerprinted):
    name: str
    kind: Literal["elementwise", "rows", "axes", "attention"]
    inputs: Mapping[str, Input]
    outputs: Mapping[str, Output]

    # An elementwise formula, or a function of `ops.references`. The contract's `reference` goes
    # first, and the inherited one gives the outputs that it leaves out.
    builtin: Expression | str | None = None
    reference: Function | None = None

    # The values to try where a launch uses a parameter. The first is the default.
    params: Mapping[str, tuple[Expression, ...]] = field(default_factory=dict)
    derived: Mapping[str, Expression] = field(default_factory=dict)
    requires: Expression | None = None
    edges: tuple[Mapping[str, float], ...] = ()

    shapes: tuple[Values, ...] = ()  # from real models; they may fix parameters too
    small: Values = field(default_factory=dict)  # the other axes, while one is taken to its bounds
    hard: tuple[Values, ...] = ()  # where stress is run
    reduced: tuple[str, ...] = ()  # the sizes that are summed or compared along

    # The `max_absolute` and `max_relative` that a sound f32 kernel meets.
    claim: tuple[float, float] | None = field(default=None, compare=False)

    @cached_property
    def tensors(self) -> Mapping[str, Input | Output]:
        return {**self.inputs, **self.outputs}

    @cached_property
    def sizes(self) -> tuple[str, ...]:
        lengths = [length for tensor in self.tensors.values() for length in tensor.shape]
        names = [*self.small, *(name for length in lengths for name in sorted(length.names))]
        return tuple(name for name in dict.fromkeys(names) if name not in self.params)

    def shape(self, tensor: str, values: Values) -> tuple[int, ...]:
        """Raises ValueError unless every length is a positive whole number."""
        lengths = [length(values) for length in self.tensors[tensor].shape]
        if not all(length >= 1 and length % 1 == 0 for length in lengths):
            raise ValueError(f"{tensor} would have the shape {lengths}")
        if self.kind == "axes" and tensor == "out" and not values["keepdim"]:
            lengths = [n for axis, n in enumerate(lengths) if axis not in self.along("x", values)]
        return tuple(map(int, lengths))

    def aligned(self, output: str) -> list[str]:
        """The inputs that have an element for each of an output's."""
        return [k for k, one in self.inputs.items() if one.shape == self.outputs[output].shape]

    def along(self, tensor: str, values: Values) -> tuple[int, ...]:
        """The axes of an input that make up one of its rows."""
        shape = self.inputs[tensor].shape
        if self.kind == "axes":
            return tuple(axis for axis in range(len(shape)) if int(values["axes"]) >> axis & 1)
        reduced = [axis for axis, n in enumerate(shape) if not n.names.isdisjoint(self.reduced)]
        return tuple(reduced or range(len(shape)))[-1:]


def expressions(*sources: str | Number) -> tuple[Expression, ...]:
    return tuple(map(parse, sources))


def table(names: str, *rows: tuple[Number, ...]) -> tuple[Values, ...]:
    return tuple(dict(zip(names.split(), row, strict=True)) for row in rows)
