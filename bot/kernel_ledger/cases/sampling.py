"""Drawing inputs. The same key gives the same bytes on any machine.

NumPy keeps only a bit generator's raw stream stable, and its transcendental functions differ from
one processor to the next. So nothing here uses more than raw bits and exact arithmetic.
"""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.floats import Array
from kernel_ledger.core.intervals import ALL, Intervals


class Stream:
    def __init__(self, *key: object) -> None:
        seed = int.from_bytes(hashlib.sha256(ascii(key).encode()).digest()[:16], "little")
        self._bits = np.random.PCG64(seed)

    def generator(self) -> np.random.Generator:
        """For a contract's own code. What its methods draw may differ between NumPy's releases."""
        return np.random.Generator(self._bits)

    def raw(self, count: int) -> Array:
        return np.asarray(self._bits.random_raw(count))

    def below(self, limit: int, count: int) -> Array:
        return self.raw(count) % np.uint64(limit) if limit < 2**64 else self.raw(count)

    def unit(self, *shape: int) -> Array:
        """In [0, 1)."""
        whole = (self.raw(math.prod(shape)) >> np.uint64(11)).view(np.int64)
        values: Array = whole.reshape(shape) * 2.0**-53
        return values

    def signed(self, *shape: int) -> Array:
        """In [−1, 1)."""
        return 2 * self.unit(*shape) - 1


@dataclass(frozen=True)
class ValueSet:
    """The values of a dtype that lie in a range, or in a `closed` domain."""

    dtype: DType
    intervals: Intervals
    closed: bool = False

    @cached_property
    def spans(self) -> list[range]:
        return floats.spans(self.intervals, self.dtype, closed=self.closed)

    @property
    def count(self) -> int:
        return floats.count(self.spans)

    @cached_property
    def ends(self) -> list[tuple[float, float]]:
        """The first and last finite value of each interval."""
        spans = floats.spans(
            self.intervals, self.dtype, closed=self.closed or self.intervals == ALL
        )
        places = np.array(
            [[span.start % 2**64, (span.stop - 1) % 2**64] for span in spans], np.uint64
        )
        return [(float(low), float(high)) for low, high in floats.from_ordinals(places, self.dtype)]

    @property
    def reach(self) -> float:
        """The largest finite magnitude."""
        return max(abs(end) for ends in self.ends for end in ends)

    def at(self, offsets: Array) -> Array:
        """The values that stand at these places in the set's order."""
        lengths = [span.stop - span.start for span in self.spans]
        firsts = np.cumsum([0, *lengths[:-1]], dtype=np.uint64)
        starts = np.array([span.start % 2**64 for span in self.spans], np.uint64)
        which = np.searchsorted(firsts, offsets, side="right") - 1
        return floats.from_ordinals(offsets - firsts[which] + starts[which], self.dtype)

    def patterns(self, stream: Stream, count: int) -> Array:
        """Each value is as likely as the next, so each binade is."""
        return self.at(stream.below(self.count, count))

    def spread(self, stream: Stream, count: int) -> Array:
        """One value from each of `count` even stretches of the set, or all of a smaller set."""
        step = max(self.count // count, 1)
        starts = np.arange(self.count // step, dtype=np.uint64) * np.uint64(step)
        return self.at(starts + stream.below(step, len(starts)))

    def uniform(self, stream: Stream, count: int) -> Array:
        """Evenly along the number line, where that has a meaning."""
        widths = np.array([high - low for low, high in self.intervals])
        if not (self.dtype.is_float and np.isfinite(widths).all()):
            return self.patterns(stream, count)
        values = stream.unit(count)
        values *= widths.sum()
        shifts = np.array([low for low, _ in self.intervals]) - (np.cumsum(widths) - widths)
        values += shifts[np.searchsorted(np.cumsum(widths)[:-1], values) if len(widths) > 1 else 0]
        return self.nearest(values)

    def nearest(self, values: Array) -> Array:
        """The nearest finite values of the set."""
        best = np.clip(values, *self.ends[0])
        for ends in self.ends[1:]:
            other = np.clip(values, *ends)
            best = np.where(np.abs(other - values) < np.abs(best - values), other, best)
        return floats.rounded(best, self.dtype)

    def holds(self, values: Array) -> Array:
        """Where values of the dtype lie in the set."""
        wide = floats.widened(values)
        inside = np.full(wide.shape, self.intervals == ALL and not self.closed)
        for low, high in self.ends:
            inside |= (low <= wide) & (wide <= high)
        return inside

    def keep(self, values: Array) -> Array:
        """Those of some real numbers that the set holds once they are rounded, each once."""
        narrow = floats.rounded(
            values if self.dtype.is_float else values[np.isfinite(values)], self.dtype
        )
        inside = narrow[self.holds(narrow)]
        return inside[np.sort(np.unique(floats.bits(inside), return_index=True)[1])]

    def around(self, values: Array) -> Array:
        """Like `keep`, with each value's two neighbours."""
        narrow = floats.rounded(values, self.dtype)
        if not self.dtype.is_float:
            return self.keep(np.add.outer(floats.widened(narrow), [0, -1, 1]).ravel())
        places = np.add.outer(floats.ordinals(narrow), [0, -1, 1]).ravel()
        return self.keep(floats.widened(floats.from_ordinals(places, self.dtype)))


@dataclass(frozen=True)
class InputSets:
    """Where one input's values come from."""

    range: ValueSet
    domain: ValueSet

    @classmethod
    def of(cls, dtype: DType, range: Intervals, domain: Intervals) -> InputSets:
        return cls(ValueSet(dtype, range), ValueSet(dtype, domain, closed=True))

    @property
    def dtype(self) -> DType:
        return self.range.dtype
