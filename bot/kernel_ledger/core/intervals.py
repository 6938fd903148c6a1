"""Sets of real numbers: an input's `range` (half-open) and its `domain` (closed)."""

from __future__ import annotations

import math
from collections.abc import Iterable

Interval = tuple[float, float]
Intervals = tuple[Interval, ...]

# As a range: every bit pattern, with the infinities and NaN.
ALL: Intervals = ((-math.inf, math.inf),)


def merged(intervals: Iterable[Interval]) -> Intervals:
    """The same set in its one spelling: in order, with no overlap."""
    result: list[Interval] = []
    for low, high in sorted((float(low), float(high)) for low, high in intervals):
        if result and low <= result[-1][1]:
            result[-1] = (result[-1][0], max(result[-1][1], high))
        else:
            result.append((low, high))
    return tuple(result)


def between(low: float, high: float) -> Intervals:
    return merged([(low, high)])


def within(size: float) -> Intervals:
    return between(-size, size)


def magnitudes(low: float, high: float) -> Intervals:
    return merged([(-high, -low), (low, high)])


def in_range(value: float, intervals: Intervals) -> bool:
    return intervals == ALL or any(low <= value < high for low, high in intervals)


def covers(outer: Intervals, inner: Intervals) -> bool:
    return all(any(a <= low and high <= b for a, b in outer) for low, high in inner)


def describe(intervals: Intervals, closing: str = ")") -> str:
    if intervals == ALL:
        return "all"
    shown = (f"[{a:.10g}, {b:.10g}{closing}" if a < b else f"{a:.10g}" for a, b in intervals)
    return " or ".join(shown)
