"""What a sweep covers, and what it brings back."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from kernel_ledger.cases.inputs import Tensors
from kernel_ledger.cases.sampling import ValueSet
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.launching import LARGE, ZERO, Fill

# NaN would be a poor poison here, since it is the right answer for so many inputs.
FILL = Fill(band=ZERO, poison=LARGE)

Report = Callable[[float], None]  # is told the share that is done
# Each block's first place and its outputs, which are valid only until the next is asked for.
Launches = Generator[tuple[int, Tensors], None, None]


@dataclass(frozen=True)
class Axis:
    """One input. At a place of the sweep, its *offset* is place // stride % count."""

    dtype: DType
    stride: int
    count: int
    spans: tuple[tuple[int, int], ...]  # from an offset on, what to add to it for the ordinal

    def values(self, start: int, stop: int) -> Array:
        """At these places. Whole runs are made at once, since an index for each would be slow."""
        turns = self._turns(start, stop)
        runs = [self._run(ordinals) for ordinals in self._ordinals(turns)]
        values = runs[0] if len(runs) == 1 else np.concatenate(runs)
        if len(turns) > self.count:
            values = np.tile(values, math.ceil(len(turns) / self.count))[: len(turns)]
        if self.stride == 1:
            return values
        edges = np.clip(np.arange(turns.start, turns.stop + 1) * self.stride, start, stop)
        return np.repeat(values, np.diff(edges))

    def nears_zero(self, start: int, stop: int) -> bool:
        """Whether these places hold a zero or a subnormal number."""
        normal = 2**self.dtype.fraction_bits  # the ordinal of the smallest
        runs = self._ordinals(self._turns(start, stop))
        return any(run.start < normal and run.stop > -normal for run in runs)

    def _turns(self, start: int, stop: int) -> range:
        return range(start // self.stride, (stop - 1) // self.stride + 1)

    def _ordinals(self, turns: range) -> Iterator[range]:
        """In runs of one sign, for one lap at most."""
        offset, length = turns.start % self.count, min(len(turns), self.count)
        ends = [*(first for first, _ in self.spans[1:]), self.count]
        for lap in (offset, offset - self.count):
            for (first, shift), end in zip(self.spans, ends, strict=True):
                low, high = max(first, lap) + shift, min(end, lap + length) + shift
                yield from filter(None, [range(low, min(high, 0)), range(max(low, 0), high)])

    def _run(self, ordinals: range) -> Array:
        start = np.array([ordinals.start % 2**64], np.uint64)
        first = floats.bits(floats.from_ordinals(start, self.dtype))
        ramp = _ramp(len(ordinals), first.dtype)
        falling = self.dtype.is_float and ordinals.start < 0
        bits: Array = first - ramp if falling else first + ramp
        return bits.view(self.dtype.numpy)


@lru_cache(4)
def _ramp(length: int, dtype: np.dtype[Any]) -> Array:
    return np.arange(length, dtype=dtype)


@dataclass(frozen=True)
class Space:
    """Every combination of inputs, each at its *place*. The last input turns fastest."""

    axes: Mapping[str, Axis]

    @classmethod
    def of(cls, sets: Mapping[str, ValueSet]) -> Space:
        axes, stride = {}, math.prod(one.count for one in sets.values())
        for name, one in sets.items():
            stride //= one.count
            firsts = [floats.count(one.spans[:index]) for index in range(len(one.spans))]
            spans = [(at, span.start - at) for at, span in zip(firsts, one.spans, strict=True)]
            axes[name] = Axis(one.dtype, stride, one.count, tuple(spans))
        return cls(axes)

    @cached_property
    def total(self) -> int:
        return math.prod(axis.count for axis in self.axes.values())

    def blocks(self, length: int) -> int:
        return -(-self.total // length)

    def inputs(self, start: int, length: int) -> dict[str, Array]:
        """Past the last place, its values are repeated."""
        stop = min(start + length, self.total)
        found = {name: axis.values(start, stop) for name, axis in self.axes.items()}
        if missing := start + length - stop:
            return {k: np.concatenate([v, np.repeat(v[-1:], missing)]) for k, v in found.items()}
        return found


@dataclass(frozen=True)
class Candidate:
    figure: float
    place: int
    outputs: Tensors  # what the kernel gave there, each as an array of one


@dataclass(frozen=True)
class Findings:
    """Of a sweep or any part of one. An error of 0 is never nominated."""

    judged: int
    worst: Mapping[tuple[str, str], Candidate]  # by output and metric

    @classmethod
    def of(cls, parts: Iterable[Findings]) -> Findings:
        """Ties go to the first place, so the order of the parts does not matter."""
        judged, worst = 0, dict[tuple[str, str], Candidate]()
        for part in parts:
            judged += part.judged
            for key, new in part.worst.items():
                old = worst.get(key)
                if old is None or (new.figure, old.place) > (old.figure, new.place):
                    worst[key] = new
        return cls(judged, worst)
