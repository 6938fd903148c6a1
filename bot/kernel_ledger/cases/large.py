"""Shapes past the model's and the author's: each axis past 2¹⁶, and a tensor past 2²⁴ elements."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kernel_ledger.cases import costs
from kernel_ledger.cases.boundaries import Sizes
from kernel_ledger.cases.case import Case
from kernel_ledger.cases.shapes import Cases, Choice

# So far past 2¹⁶ that a sum which stops there is plainly wrong.
_LONG = 75_011
_MANY = 2**24
_NOT_SMALL = (17, 19, 23, 29, 31, 37, 41, 43)

# Above these, the other axes give way.
_USUAL_ELEMENTS, _USUAL_WORK = 2**23 + 2**22, 2**26
# Above these, the case itself does. The bytes are a worker's, with the device's if that is the CPU.
_MOST_WORK, _MOST_BYTES = 2**30, 1700 * 10**6
_COPIES, _FLOAT64 = 6, 8  # of each tensor during a launch; and the reference's


@dataclass(frozen=True)
class Goal:
    """A large case, and the axes that make it so. The first is the one to shorten."""

    case: Case
    axes: tuple[str, ...]
    choice: Choice
    shortfall: str | None = None  # what is admitted, but past the budget

    def extent(self, case: Case) -> int:
        return math.prod(case.sizes[size] for size in self.axes)


class LargeShapes:
    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self.contract, self.op, self.fitter = cases.contract, cases.op, cases.fitter
        self._params = cases.stated[0].params
        self._tried = [*cases.stated, *cases.boundary]

    def goals(self) -> Iterator[Goal]:
        """The cheaper ones first."""
        turns = self.cases.turns()
        for size in self.op.sizes:
            # A flag may bar the shape, as `causal` does more queries than keys.
            found = (self._long(size, choice) for choice in reversed(next(turns)))
            if goal := min(filter(None, found), key=self._dearness, default=None):
                yield goal
        choice = self.cases.choices[0]
        shapes = dict.fromkeys(self.op.tensors[name].shape for name in self.contract.dtypes)
        axes = ([k for k in self.op.sizes if any(k in n.names for n in shape)] for shape in shapes)
        found = (self._many(some, choice) for some in axes if some)
        if goal := min(filter(None, found), key=self._dearness, default=None):
            yield goal

    def shortened(self, goal: Goal, length: int) -> Case | None:
        """The goal with its first axis at about this length."""
        size = goal.axes[0]
        lengths = {**goal.case.sizes, size: self.fitter.longest(size, length, self._params)}
        case = self._fit(lengths, goal.choice, size)
        return case if case and goal.extent(case) < goal.extent(goal.case) else None

    def is_affordable(self, case: Case) -> bool:
        contract, counts = self.contract, costs.counts(self.contract, case)
        sizes = (_COPIES * dtype.size + _FLOAT64 for dtype in contract.dtypes.values())
        held = sum(count * size for count, size in zip(counts, sizes, strict=True))
        for one in contract.scratch.values():
            held += _COPIES * one.dtype.size * int(math.prod(n(case.values) for n in one.shape))
        return case.work <= _MOST_WORK and held <= _MOST_BYTES

    def _long(self, size: str, choice: Choice) -> Goal | None:
        length = self.fitter.ragged(size, _LONG, self._params)
        case = self._beside({size: length}, choice, _USUAL_ELEMENTS)
        if not case or case.sizes[size] <= max(one.sizes[size] for one in self._tried):
            return None
        return self._afforded(Goal(case, (size,), choice), f"{size} = {case.sizes[size]:,}")

    def _many(self, axes: Sequence[str], choice: Choice) -> Goal | None:
        """The axes of one tensor grow in turn, the shortest first."""
        lengths, growing = dict.fromkeys(axes, 1), list(axes)

        def largest(tried: Mapping[str, int]) -> int:
            case = self._fit(dict.fromkeys(self.op.sizes, 2) | {**tried}, choice)
            return max(costs.counts(self.contract, case)) if case else 0

        count = largest(lengths)
        while growing and count <= _MANY:
            size = min(growing, key=lengths.__getitem__)
            factor = min(8 if count < _MANY >> 3 * len(axes) else 2, _MANY / max(count, 1))
            # Just past, since every element is paid for. A multiple may need a longer step.
            wanted = int(lengths[size] * factor * (1 + 2**-10)) + 1
            steps = (wanted, wanted * 33 // 32, wanted * 9 // 8, 2 * wanted, self._least(size))
            ragged = (self.fitter.ragged(size, step, self._params) for step in steps)
            for length in (n for n in ragged if n > lengths[size]):
                if (grown := largest(lengths | {size: length})) >= max(count, 1):
                    lengths[size], count = length, grown
                    break
            else:
                growing.remove(size)
            if lengths[size] > 2 * _MANY:
                return None
        case = self._beside(lengths, choice, 3 * count + _USUAL_ELEMENTS)
        tried = max(max(costs.counts(self.contract, one)) for one in self._tried)
        if not case or max(costs.counts(self.contract, case)) <= max(tried, _MANY // 16):
            return None
        moving = sorted(axes, key=lambda size: (size not in growing, -lengths[size]))
        return self._afforded(Goal(case, tuple(moving), choice), f"a tensor of {count:,} elements")

    def _least(self, size: str) -> int:
        return min(case.sizes[size] for case in self.cases.stated)

    def _beside(self, lengths: Sizes, choice: Choice, most: int) -> Case | None:
        """The other axes are not small, unless that is dear. Outer ones give way first."""
        usual = zip((k for k in self.op.sizes if k not in lengths), itertools.cycle(_NOT_SMALL))
        others = {size: self.fitter.ragged(size, length, self._params) for size, length in usual}

        def case_with(short: Sequence[str]) -> Case | None:
            return self._fit(
                others | dict.fromkeys(short, 2) | lengths, choice, next(iter(lengths))
            )

        for count in range(len(others)):
            for short in itertools.combinations(others, count):
                case = case_with(short)
                if (
                    case
                    and case.work <= _USUAL_WORK
                    and costs.elements(self.contract, case) <= most
                ):
                    return case
        return case_with(list(others))

    def _afforded(self, goal: Goal, what: str) -> Goal:
        """The goal, or as much of it as the budget allows."""
        case, length = goal.case, goal.case.sizes[goal.axes[0]]
        while not self.is_affordable(case) and length > 1:
            length = length * 3 // 4
            case = self.shortened(goal, length) or case
        if case is goal.case and self.is_affordable(case):
            return goal
        return Goal(case, goal.axes, goal.choice, what)

    def _fit(self, lengths: Sizes, choice: Choice, kept: str | None = None) -> Case | None:
        """Where axes are tied, the others move to suit the one that is `kept`."""
        found = self.cases.fitted([(lengths, kept, [choice])])
        return found[-1] if found else None

    def _dearness(self, goal: Goal) -> tuple[bool, int, int]:
        reached = min(max(costs.counts(self.contract, goal.case)), _MANY + 1)
        return bool(goal.shortfall), -reached, costs.cost(self.contract, goal.case)
