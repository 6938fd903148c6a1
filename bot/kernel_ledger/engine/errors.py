"""How far an output lies from its reference. This is the one judge whose word is final."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from kernel_ledger.claims.numeric import ABSOLUTE, RELATIVE, ULP, tightest, tolerances
from kernel_ledger.contracts.model import Contract
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.floats import Array

# Few enough elements that a block's temporaries stay in the processor's cache.
_BLOCK = 2**14
_STRETCH = 2**18  # Screening has one temporary, and so can afford more.
_STEPS = 2**52  # from one double to the next, in a binade
_MOST_STEPS = 2**46  # Whatever is further off than this is always judged.
_MARGIN = 1 - 2**-40  # for the rounding of a bar
_CACHE_LINE = 64

Worst = dict[str, tuple[float, int]]  # by metric, an error and its place


@dataclass(frozen=True)
class ErrorMetrics:
    """The rules for one output. Arrays are flat; `got` has its dtype, and `expected` is float64."""

    dtype: DType
    floor: float = 1.0
    flush: bool = False
    tolerant: bool = False  # its integers may be off, and an error says by how much

    @classmethod
    def of(cls, contract: Contract, output: str) -> ErrorMetrics:
        relative = tightest(contract, RELATIVE, output)
        floor = relative.floor if relative else 1.0
        tolerant = bool(tolerances(contract, output))
        return cls(contract.dtypes[output], floor, contract.flush_subnormals, tolerant)

    def errors(self, metric: str, got: Array, expected: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._scaled(metric, self._absolute(got, expected), expected)

    def worst(
        self, metrics: Collection[str], got: Array, expected: Array, so_far: Worst | None = None
    ) -> Worst:
        """By each metric, the largest error and the first place that has it.

        A caller that goes through a long array in parts says what it found `so_far`, which spares
        most of the work. Whatever this part does not exceed comes back as it was.
        """
        worst = dict(so_far) if so_far else dict.fromkeys(metrics, (0.0, 0))
        with np.errstate(all="ignore"):
            if len(got) > _BLOCK and self.dtype.is_float:
                self._screened(worst, got, expected, _STRETCH if so_far else _BLOCK // 2)
            else:
                self._plain(worst, got, expected, range(len(got)))
        return worst

    def nearest(self, got: Array, expected: Array, others: Sequence[Array]) -> Array:
        """Of several right answers, the one that each element is closest to."""
        for other in others:
            differ = np.flatnonzero(other != expected)
            first, second = (
                self.errors(ABSOLUTE, got[differ], x[differ]) for x in (expected, other)
            )
            expected, closer = expected.copy(), differ[second < first]
            expected[closer] = other[closer]
        return expected

    def _plain(self, worst: Worst, got: Array, expected: Array, places: range | Array) -> None:
        for start in range(0, len(got), _BLOCK):
            wanted = expected[start : start + _BLOCK]
            absolute = self._absolute(got[start : start + _BLOCK], wanted)
            peak = absolute.argmax()
            for metric, (record, _) in worst.items():
                if absolute.item(peak) / self._least_unit(metric) > record:
                    errors = self._scaled(metric, absolute, wanted)
                    place = peak if errors is absolute else errors.argmax()
                    if errors.item(place) > record:
                        worst[metric] = errors.item(place), int(places[start + place])

    def _screened(self, worst: Worst, got: Array, expected: Array, length: int) -> None:
        """Judge only what might break a record. The first stretches are short, to set some."""
        room, start = _aligned(min(len(got), _STRETCH)), 0
        waiting: list[tuple[Array, Array, Array]] = []

        def settle() -> None:
            if waiting:
                self._plain(worst, *map(np.concatenate, zip(*waiting, strict=True)))
                waiting.clear()

        while start < len(got):
            ours, wanted = got[start : start + length], expected[start : start + length]
            suspects = self._suspects(worst, ours, wanted, room[: len(ours)])
            if suspects is None:
                settle()
                self._plain(worst, ours, wanted, range(start, len(got)))
            elif len(suspects):
                waiting.append((ours.take(suspects), wanted.take(suspects), start + suspects))
            # A handful cost as much to judge as a thousand, so they wait for company.
            if sum(len(places) for *_, places in waiting) >= _BLOCK // 16:
                settle()
            start, length = start + length, min(4 * length, _STRETCH)
        settle()

    def _suspects(self, worst: Worst, got: Array, expected: Array, room: Array) -> Array | None:
        """Places that include every error above a record, or None if they would be many.

        Subtracting two doubles' bits counts the *steps* between them. One pass of that bounds all
        three metrics, with no division.
        """
        # Most of a sweep is where a function has levelled off, and one element speaks for all.
        if _is_constant(floats.bits(expected)) and _is_constant(floats.bits(got)):
            return np.zeros(1, np.intp)
        room[...] = got
        plain = got if got.dtype == np.float32 else room  # NumPy is slow on the narrower ones
        reach = max(-plain.item(plain.argmin()), plain.item(plain.argmax()))
        reach = max(reach * (1 + 2 * _MOST_STEPS / _STEPS), 2 * self.dtype.smallest_normal)
        if not math.isfinite(reach):
            return None
        bar = self._harmless_steps(worst, math.ldexp(0.5, math.frexp(reach)[1]))
        steps = room.view(np.int64)
        steps -= expected.view(np.int64)
        suspect = np.abs(steps, out=steps).view(np.uint64) > bar
        # Steps are twice as long above a power of two, so an output just past one may be further.
        if near := bar * 2**self.dtype.fraction_bits // _STEPS:
            bits, shift = floats.bits(got), self.dtype.bits - self.dtype.fraction_bits
            fractions = np.left_shift(bits, shift, out=room.view(bits.dtype)[: len(got)])
            if fractions.item(fractions.argmin()) <= near << shift:
                fractions -= 1  # An exact power of two is not past one.
                suspect |= fractions < near << shift
        count = np.count_nonzero(suspect)
        if 8 * count > len(got):
            return None
        return suspect.nonzero()[0] if count else np.empty(0, np.intp)

    def _harmless_steps(self, worst: Worst, binade: float) -> int:
        """So many break no record, beside a reference that is in this binade or a lower one."""
        # A subnormal output can't be seen to lie past a power of two, so its steps count double.
        relative = max(1, self.floor / binade) if self.floor >= self.dtype.smallest_normal else 0.5
        shares = {
            ABSOLUTE: 1 / binade,
            RELATIVE: relative,
            ULP: 2.0**-self.dtype.fraction_bits,
        }
        records = (record and record * shares[metric] for metric, (record, _) in worst.items())
        return int(min(min(records, default=math.inf) * _STEPS * _MARGIN, _MOST_STEPS))

    def _least_unit(self, metric: str) -> float:
        if metric == ABSOLUTE or not self.dtype.is_float:
            return 1
        if metric == ULP:
            return math.ldexp(1, self.dtype.min_exponent - self.dtype.fraction_bits)
        return max(self.floor, sys.float_info.min)

    def _absolute(self, got: Array, expected: Array) -> Array:
        if not self.dtype.is_float:
            return self._mismatches(got, expected)
        errors = got.astype(np.float64)
        errors -= expected
        np.abs(errors, out=errors)
        if self.flush and not got.all():
            # A zero may stand for any subnormal result.
            largest_subnormal = self.dtype.smallest_normal * (1 - 2 * self.dtype.roundoff)
            np.copyto(errors, np.maximum(errors - largest_subnormal, 0), where=got == 0)
        if not errors.max(initial=0) < math.inf:
            finite = np.isfinite(errors)
            odd = ~finite if finite.any() else slice(None)
            errors[odd] = self._not_finite(got[odd], expected[odd])
        return errors

    def _not_finite(self, got: Array, expected: Array) -> Array | float:
        """Where either side is NaN or infinite."""
        overflow = floats.rounded(expected, self.dtype)
        agree = (np.isnan(got) & np.isnan(overflow)) | (np.isinf(got) & (got == overflow))
        if agree.all():
            return 0.0
        got = got.astype(np.float64)
        # In the last binade, an infinity counts as the power of two that the dtype just misses.
        last = math.ldexp(1, math.frexp(self.dtype.largest)[1] - 1)
        close = np.isinf(got) & (np.sign(got) * expected >= last)
        return np.where(agree, 0, np.where(close, last - (np.abs(expected) - last), math.inf))

    def _mismatches(self, got: Array, expected: Array) -> Array:
        """With no tolerance, a wrong integer is infinitely so. What it can't hold is undefined."""
        values = (floats.bits(got) if self.dtype.kind == "bool" else got).astype(np.longdouble)
        wanted = (expected != 0 if self.dtype.kind == "bool" else expected).astype(np.longdouble)
        defined = (wanted >= np.longdouble(self.dtype.lowest)) & (
            wanted <= np.longdouble(self.dtype.largest)
        )
        apart = np.abs(values - wanted).astype(np.float64) if self.tolerant else math.inf
        return np.where(defined & (values != wanted), apart, 0.0)

    def _scaled(self, metric: str, absolute: Array, expected: Array) -> Array:
        if metric == ABSOLUTE or not self.dtype.is_float:
            return absolute
        if metric == ULP:
            unit = floats.ulp(expected, self.dtype)
        else:
            unit = np.maximum(np.abs(expected), self._least_unit(metric))
        scaled: Array = absolute / unit
        # Beside a reference that is not finite, an error is 0 or infinite by any metric.
        return (
            scaled if scaled.max(initial=0) >= 0 else np.where(np.isnan(scaled), absolute, scaled)
        )


def _is_constant(bits: Array) -> bool:
    return bool(bits[0] == bits[-1] and (bits == bits[0]).all())


def _aligned(length: int) -> Array:
    """Room for doubles. NumPy's own is not aligned, and a vector on two lines is slow to store."""
    room = np.empty(length + _CACHE_LINE // 8)
    return room[-room.ctypes.data % _CACHE_LINE // 8 :][:length]


def distances(first: Array, second: Array) -> Array:
    """How many bit patterns apart two arrays of floats are. NaN matches only the same bits."""
    a, b = floats.ordinals(first), floats.ordinals(second)
    apart = (np.maximum(a, b).view(np.uint64) - np.minimum(a, b).view(np.uint64)).astype(np.float64)
    unmatched = (np.isnan(floats.widened(first)) | np.isnan(floats.widened(second))) & (a != b)
    return np.where(unmatched, math.inf, apart)
