"""Shapes that take a tensor past the index limit, each a small case repeated along one size."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kernel_ledger.cases.case import Case
from kernel_ledger.cases.shapes import Cases
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core.problems import CheckError

LIMIT = 2**31  # elements, where a signed 32-bit offset wraps
VARIANT = "repeat"

_MARGIN = 17 / 16  # so that the start of a late row or tile passes the limit too
_MOST_PAST = 5  # times the limit, in the largest tensor
_MOST_WORK = 2**42
_MOST_BLOCK_ELEMENTS = 2**22
_MOST_LINES = 128  # each is filled and read by calls of its own
_WIDE = 2**10  # elements in a slice; thinner ones take more blocks than a grid may have
_SIDES = (64, 256, 1024)


@dataclass(frozen=True)
class Repeated:
    """`block`, so many times along one size. Its length there has an odd factor above 1."""

    contract: Contract
    block: Case
    size: str
    times: int

    @classmethod
    def of(cls, contract: Contract, case: Case) -> Repeated:
        """The reverse of `case`."""
        size, _, text = case.variant[VARIANT].partition(":")
        period = int(text) if text.isdecimal() else 0
        times, rest = divmod(case.sizes.get(size, 0), period or 1)
        if period and times > 1 and not rest:
            block = replace(case, sizes={**case.sizes, size: period}, variant={})
            if (found := cls(contract, block, size, times)).axes:
                return found
        raise CheckError(
            f"--case: @{VARIANT}={case.variant[VARIANT]} is not a size and a period that it is a "
            f"multiple of, as in @{VARIANT}=rows:3; copy the label from a failure"
        )

    @property
    def period(self) -> int:
        return self.block.sizes[self.size]

    @property
    def case(self) -> Case:
        return replace(self.at(self.times), variant={VARIANT: f"{self.size}:{self.period}"})

    def at(self, times: int) -> Case:
        return replace(self.block, sizes={**self.block.sizes, self.size: self.period * times})

    def shapes(self, times: int) -> dict[str, tuple[int, ...]]:
        values = self.at(times).values
        return {name: self.contract.op.shape(name, values) for name in self.contract.dtypes}

    def elements(self, times: int) -> dict[str, int]:
        return {name: math.prod(shape) for name, shape in self.shapes(times).items()}

    @cached_property
    def axes(self) -> dict[str, int]:
        """Of each tensor that grows. None has any unless all grow along one axis, in step."""
        try:
            once, often = self.shapes(1), self.shapes(self.times)
        except ValueError:
            return {}
        grown = {k: grown_axis(once[k], often[k], self.times) for k in once if once[k] != often[k]}
        axes = {name: axis for name, axis in grown.items() if axis is not None}
        return axes if len(axes) == len(grown) else {}

    @property
    def past(self) -> list[str]:
        return [name for name, count in self.elements(self.times).items() if count > LIMIT]

    @property
    def reduces(self) -> bool:
        return self.size in self.contract.op.reduced_sizes(self.block.values)

    @property
    def affordable(self) -> bool:
        shapes = self.shapes(1)
        return (
            self.case.work <= _MOST_WORK
            and sum(self.elements(1).values()) <= _MOST_BLOCK_ELEMENTS
            and all(math.prod(shapes[k][:axis]) <= _MOST_LINES for k, axis in self.axes.items())
        )


def grown_axis(once: Sequence[int], often: Sequence[int], times: int) -> int | None:
    """The one axis that is so many times as long, if the others are as they were."""
    for axis, length in enumerate(once):
        if (*once[:axis], length * times, *once[axis + 1 :]) == tuple(often):
            return axis
    return None


def big_tensors(contract: Contract) -> list[str]:
    """All but those that another dwarfs, as `x[rows, cols]` does `weight[cols]`."""
    op = contract.op
    sizes = {
        name: {size for length in op.tensors[name].shape for size in length.names} & {*op.sizes}
        for name in contract.dtypes
    }
    return [k for k, own in sizes.items() if own and not any(own < s for s in sizes.values())]


def candidates(cases: Cases, tensor: str) -> list[Repeated]:
    """The ways to take a tensor past the limit that `requires` admits, the likeliest first."""
    op, found = cases.op, dict[str, Repeated]()
    names = {name for length in op.tensors[tensor].shape for name in length.names}
    for base in _bases(cases):
        for size in (size for size in op.sizes if size in names):
            found |= {one.case.label: one for one in _along(cases, tensor, base, size)}

    def rank(one: Repeated) -> tuple[int, ...]:
        elements = one.elements(one.times)
        return (
            one.reduces,
            one.size not in op.independent,
            one.axes[tensor],
            max(elements.values()) > 2 * LIMIT,
            -len(one.past),
            -min(elements[tensor] // one.case.sizes[one.size], _WIDE),
            (one.case.work // LIMIT).bit_length(),
            one.period,
        )

    within = (r for r in found.values() if max(r.elements(r.times).values()) <= _MOST_PAST * LIMIT)
    return sorted(within, key=rank)


def _bases(cases: Cases) -> list[Case]:
    """Beside the stated shapes, even ones, at which several tensors pass the limit together."""
    shapes = [*(dict.fromkeys(cases.op.sizes, side) for side in _SIDES), cases.op.small]
    return [*cases.stated, *cases.of(cases.stated[0].family, shapes, cases.choices[:1])]


def _along(cases: Cases, tensor: str, base: Case, size: str) -> Iterator[Repeated]:
    """With the shortest period, and with one as long as the base's, which a table may need."""
    count = math.prod(cases.op.shape(tensor, base.values))
    odd = 3 if count >= 64 * base.sizes[size] else 61
    units = sorted({*(2**k for k in range(18)), *cases.fitter.numbers})
    for least in (1, min(base.sizes[size], _WIDE)):
        for period in (odd * unit for unit in units if odd * unit >= least):
            block = replace(base, sizes={**base.sizes, size: period})
            if not cases.fitter.admits(block.values):
                continue
            once = math.prod(cases.op.shape(tensor, block.values))
            one = Repeated(cases.contract, block, size, math.ceil(LIMIT * _MARGIN / once) + 1)
            if tensor in one.axes and cases.fitter.admits(one.case.values):
                yield one
                break
