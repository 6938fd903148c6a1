"""A `range` or a `domain` as it is written: its ends may follow sizes and parameters."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce

from kernel_ledger.core import intervals
from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.expressions import Expression, parse
from kernel_ledger.core.intervals import Intervals

Ends = tuple[Expression, Expression]


@dataclass(frozen=True)
class Sized:
    """Intervals that differ from case to case."""

    ends: tuple[Ends, ...]
    short: bool = False  # each stops just below its upper end: a range, as a closed domain

    def at(self, values: Mapping[str, Number]) -> Intervals:
        """Without the empty ones. Raises ValueError where an end has no value."""
        found = [(_number(low, values), _number(high, values)) for low, high in self.ends]
        if self.short:
            found = [(low, math.nextafter(high, -math.inf)) for low, high in found]
        return intervals.merged((low, high) for low, high in found if low <= high)

    def map(self, change: Callable[[Expression], Expression]) -> Sized:
        return replace(self, ends=tuple((change(low), change(high)) for low, high in self.ends))

    def holds_any(self, *, whole: bool) -> Expression:
        """As a range: the condition that it has a value in it, or a `whole` number."""
        test = parse("ceil(low) < high" if whole else "low < high")
        tests = (
            (test if low.names else parse("low < high")).substitute({"low": low, "high": high}).term
            for low, high in self.ends
        )
        return Expression(reduce(lambda a, b: ("or", a, b), tests), f"{describe(self)} has a value")


Range = Intervals | Sized


def _number(end: Expression, values: Mapping[str, Number]) -> float:
    if not isinstance(value := end(values), Number):
        raise ValueError(f"`{end}` is {value!r}, and a range needs a number")
    return value


def read(
    pairs: Iterable[tuple[Number | str, Number | str]],
    reader: Callable[[Number | str], Expression] = parse,
) -> Range:
    ends = tuple((reader(low), reader(high)) for low, high in pairs)
    if any(end.names for pair in ends for end in pair):
        return Sized(ends)
    fixed = [(_number(low, {}), _number(high, {})) for low, high in ends]
    for low, high in (pair for pair in fixed if not pair[0] <= pair[1]):
        raise ValueError(f"[{low:g}, {high:g}] is empty; put the lower end first")
    return intervals.merged(fixed)


def below(size: str) -> Range:
    """The indices of an axis."""
    return read([(0, size)])


def as_domain(span: Range) -> Range:
    """A half-open range as a closed domain."""
    if isinstance(span, Sized):
        return replace(span, short=True)
    return tuple((low, math.nextafter(high, low)) for low, high in span)


def covers(outer: Range, inner: Range) -> bool:
    """Whether it does in every case, as far as their form shows."""
    if not (isinstance(outer, Sized) or isinstance(inner, Sized)):
        return intervals.covers(outer, inner)
    big, small = (
        one if isinstance(one, Sized) else Sized(tuple((parse(a), parse(b)) for a, b in one))
        for one in (outer, inner)
    )
    return big.short <= small.short and all(
        any(_at_most(a, low) and _at_most(high, b) for a, b in big.ends) for low, high in small.ends
    )


def _at_most(a: Expression, b: Expression) -> bool:
    return a == b or (not (a.names or b.names) and a({}) <= b({}))


def describe(span: Range, closing: str = ")") -> str:
    if not isinstance(span, Sized):
        return intervals.describe(span, closing)

    def shown(end: Expression) -> str:
        return f"{end.term:.10g}" if isinstance(end.term, float) else str(end)

    closing = ")" if span.short else closing
    return " or ".join(f"[{shown(low)}, {shown(high)}{closing}" for low, high in span.ends)
