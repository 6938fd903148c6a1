"""Asking the reference, and then the kernel, what comes of other values in part of one input.

`nans` does so with one element, and `memory` with all that the reference ignores.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kernel_ledger.cases.case import UNIFORM, Case
from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.cases.shapes import Cases, Choice, Planned
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.core.problems import CheckError, unknown
from kernel_ledger.engine.running import CaseResult, CaseRunner
from kernel_ledger.ops.model import Values

_MOST_CHOICES = 6
_MOST_WORK = 2**18
_LEAST_SPAN = 4  # from the smallest case to the largest, so that there are several rows


@dataclass(frozen=True)
class Region:
    """A box of one input's elements."""

    name: str
    box: tuple[range, ...]

    @classmethod
    def at(cls, name: str, index: Iterable[int]) -> Region:
        return cls(name, tuple(range(place, place + 1) for place in index))

    @classmethod
    def parse(cls, label: str, contract: Contract, case: Case, names: Iterable[str]) -> Region:
        """`names` are the inputs that it may lie in."""
        name, *spans = label.split(":")
        if name not in (names := list(names)):
            raise CheckError(f"--case: {unknown('float input', name, names)}")
        shape, ends = contract.op.shape(name, case.values), [span.split("-") for span in spans]
        if all(len(pair) <= 2 and all(map(str.isdecimal, pair)) for pair in ends):
            box = tuple(range(int(pair[0]), int(pair[-1]) + 1) for pair in ends)
            if len(box) == len(shape) and all(s and s.stop <= n for s, n in zip(box, shape)):  # noqa: B905
                return cls(name, box)
        raise CheckError(f"--case: {label} is no part of {name}, whose shape is {list(shape)}")

    @property
    def label(self) -> str:
        spans = (f"{s.start}-{s[-1]}" if len(s) > 1 else str(s.start) for s in self.box)
        return ":".join([self.name, *spans])

    def __str__(self) -> str:
        spans = (f"{s.start}:{s.stop}" if len(s) > 1 else str(s.start) for s in self.box)
        return f"{self.name}[{', '.join(spans)}]"

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(slice(span.start, span.stop) for span in self.box)

    def along(self, axis: int, span: range) -> Region:
        return Region(self.name, (*self.box[:axis], span, *self.box[axis + 1 :]))

    def covers(self, other: Region) -> bool:
        pairs = zip(self.box, other.box, strict=False)
        return self.name == other.name and all(b[0] in a and b[-1] in a for a, b in pairs)


class Draw:
    """The inputs of one case, and what the reference makes of them with a region changed."""

    def __init__(self, runner: CaseRunner, case: Case, inputs: Tensors | None = None) -> None:
        self.runner = runner
        self.case = replace(case, variant={})
        self.inputs = runner.maker.make(self.case) if inputs is None else inputs

    @cached_property
    def seen(self) -> Tensors:
        return self.runner.reference.pack(self.inputs, self.case.values)[1]

    @cached_property
    def expected(self) -> Tensors:
        return self.runner.reference.expected(self.seen, self.case.values)

    @cached_property
    def result(self) -> CaseResult | None:
        """What the kernel gives with nothing changed."""
        return self.runner.attempt(Planned(self.case, "family", stress=True), self.inputs)

    def ask(self, region: Region, value: float | Array) -> tuple[Array, Tensors] | None:
        """The changed input as the reference sees it, and the outputs. None if it objects.

        The contract never promised that its code takes such values, so that is no error.
        """
        reference, values = self.runner.reference, self.case.values
        try:
            with warnings.catch_warnings(action="ignore"):
                warnings.simplefilter("error", RuntimeWarning)
                seen = reference.pack(self._changed(region, value), values)[1]
                return seen[region.name], reference.expected({**self.seen, **seen}, values)
        except CheckError:
            return None

    def launch(
        self, region: Region, value: float, variant: dict[str, str], every_fill: bool = False
    ) -> CaseResult | None:
        planned = Planned(replace(self.case, variant=variant), "family", stress=not every_fill)
        return self.runner.attempt(planned, {**self.inputs, **self._changed(region, value)})

    def _changed(self, region: Region, value: float | Array) -> Tensors:
        tensor = self.inputs[region.name].copy()
        tensor[region.slices] = floats.rounded(value, self.runner.contract.dtypes[region.name])
        return {region.name: tensor}


def small_cases(cases: Cases, shapes: Iterable[Values]) -> list[Case]:
    """Shapes as near to these as the kernel takes, with every value of each parameter on each.

    Where it takes only large ones, the smallest of those has to do.
    """

    def work(case: Case) -> int:
        """A tensor's fixed axes are in no size."""
        tensors = (cases.op.shape(name, case.values) for name in cases.contract.dtypes)
        return max(case.work, *map(math.prod, tensors))

    found = sorted(cases.of(UNIFORM, shapes, _choices(cases)) or cases.stated, key=work)
    most = max(_MOST_WORK, _LEAST_SPAN * work(found[0]))
    return [case for case in found if work(case) <= most]


def corners(shape: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """The last, first and middle elements, which lie in such slices along every axis."""
    for share in (1, 0, 0.5):
        yield tuple(min(math.floor(length * share), length - 1) for length in shape)


def is_same(first: Tensors, second: Tensors) -> bool:
    return all(np.array_equal(first[name], second[name], equal_nan=True) for name in first)


def _choices(cases: Cases) -> list[Choice]:
    """Every combination, or else few that have every value between them."""
    params = cases.contract.params
    if len(cases.choices) <= _MOST_CHOICES:
        return cases.choices
    turns = range(max(map(len, params.values())))
    return [{name: tried[turn % len(tried)] for name, tried in params.items()} for turn in turns]
