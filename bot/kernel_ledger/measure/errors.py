"""How far an output lies from its reference. This is the one judge whose word is final."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.floats import Array

# Few enough elements that a block's temporaries stay in the processor's cache.
_BLOCK = 2**14


@dataclass(frozen=True)
class Yardstick:
    """The rules for one output. Arrays are flat; `got` has its dtype, and `expected` is float64."""

    dtype: DType
    floor: float = 1.0
    flush: bool = False

    def errors(self, metric: str, got: Array, expected: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._scaled(metric, self._absolute(got, expected), expected)

    def worst(
        self, metrics: Collection[str], got: Array, expected: Array
    ) -> dict[str, tuple[float, int]]:
        """By each metric, the largest error and the first place that has it."""
        worst = dict.fromkeys(metrics, (0.0, 0))
        with np.errstate(all="ignore"):
            for start in range(0, len(got), _BLOCK):
                block = slice(start, start + _BLOCK)
                absolute = self._absolute(got[block], expected[block])
                for metric in metrics:
                    errors = self._scaled(metric, absolute, expected[block])
                    place = int(errors.argmax())
                    if errors[place] > worst[metric][0]:
                        worst[metric] = (float(errors[place]), start + place)
        return worst

    def nearest(self, got: Array, expected: Array, others: Sequence[Array]) -> Array:
        """Of several right answers, the one that each element is closest to."""
        for other in others:
            differ = np.flatnonzero(other != expected)
            first, second = (
                self.errors("max_absolute", got[differ], x[differ]) for x in (expected, other)
            )
            expected, closer = expected.copy(), differ[second < first]
            expected[closer] = other[closer]
        return expected

    def _absolute(self, got: Array, expected: Array) -> Array:
        if not self.dtype.is_float:
            return self._mismatches(got, expected)
        errors = got.astype(np.float64)
        errors -= expected
        np.abs(errors, out=errors)
        if self.flush and not got.all():
            # A zero may stand for any subnormal result.
            largest_subnormal = self.dtype.smallest_normal * (1 - 2 * self.dtype.roundoff)
            errors = np.where(got == 0, np.maximum(errors - largest_subnormal, 0), errors)
        if not errors.max(initial=0) < math.inf:
            odd = ~np.isfinite(errors)
            errors[odd] = self._not_finite(got[odd].astype(np.float64), expected[odd])
        return errors

    def _not_finite(self, got: Array, expected: Array) -> Array:
        """Where either side is NaN or infinite."""
        overflow = floats.rounded(expected, self.dtype).astype(np.float64)
        agree = (np.isnan(got) & np.isnan(overflow)) | (np.isinf(got) & (got == overflow))
        # In the last binade, an infinity counts as the power of two that the dtype just misses.
        last = math.ldexp(1, math.frexp(self.dtype.largest)[1] - 1)
        close = np.isinf(got) & (np.sign(got) * expected >= last)
        return np.where(agree, 0, np.where(close, last - (np.abs(expected) - last), math.inf))

    def _mismatches(self, got: Array, expected: Array) -> Array:
        """Integers are right or infinitely wrong. A result that the dtype can't hold is undefined."""
        values = (floats.bits(got) if self.dtype.kind == "bool" else got).astype(np.longdouble)
        wanted = (expected != 0 if self.dtype.kind == "bool" else expected).astype(np.longdouble)
        defined = (wanted >= np.longdouble(self.dtype.lowest)) & (
            wanted <= np.longdouble(self.dtype.largest)
        )
        return np.where(defined & (values != wanted), math.inf, 0.0)

    def _scaled(self, metric: str, absolute: Array, expected: Array) -> Array:
        if metric == "max_absolute" or not self.dtype.is_float:
            return absolute
        if metric == "max_ulp":
            unit = floats.ulp(expected, self.dtype)
        else:
            unit = np.maximum(np.abs(expected), max(self.floor, sys.float_info.min))
        scaled: Array = absolute / unit
        # Beside a reference that is not finite, an error is 0 or infinite by any metric.
        return (
            scaled if scaled.max(initial=0) >= 0 else np.where(np.isnan(scaled), absolute, scaled)
        )


def distances(first: Array, second: Array) -> Array:
    """How many bit patterns apart two arrays of floats are. NaN matches only the same bits."""
    a, b = floats.ordinals(first), floats.ordinals(second)
    apart = (np.maximum(a, b).view(np.uint64) - np.minimum(a, b).view(np.uint64)).astype(np.float64)
    unmatched = (np.isnan(floats.widened(first)) | np.isnan(floats.widened(second))) & (a != b)
    return np.where(unmatched, math.inf, apart)
