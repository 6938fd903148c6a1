"""A family: one way to choose a case's inputs, beside drawing them evenly from their ranges."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from kernel_ledger.cases.case import Case
from kernel_ledger.core.floats import Array

Tensors = Mapping[str, Array]


@dataclass(frozen=True)
class Family:
    name: str  # as a case's label has it
    story: str  # for the report of a failure
    draw: Callable[[Case], Tensors]  # the inputs that it chooses; the others stay uniform
    stress: bool = True  # or else it stays in the ranges, and the numeric claims hold on it
    # Where it is a list of values for launches to share out, how long that is under a seed.
    # Any other family fills whatever shape it is given.
    length: Callable[[int], int] | None = None
