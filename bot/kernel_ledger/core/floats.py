"""A dtype's values as an ordered set.

A value's *ordinal* is its place in that order: +0 is 0, −0 is −1, and neighbours are 1 apart. NaNs
lie beyond the infinities. An integer is its own ordinal.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kernel_ledger.core.dtypes import DType
from kernel_ledger.core.intervals import ALL, Intervals

Array = NDArray[Any]


def bits(array: Array) -> Array:
    """The same memory as unsigned integers, in which NaN equals itself and −0 differs from 0."""
    return array.view(f"u{array.itemsize}")


def rounded(values: ArrayLike, dtype: DType) -> Array:
    """The nearest values of a dtype. Integers saturate."""
    array = np.asarray(values)
    with np.errstate(all="ignore"):
        if dtype.is_float or array.dtype == dtype.numpy:
            return array.astype(dtype.numpy, copy=False)
        whole = np.rint(array.astype(np.longdouble))
        return np.clip(whole, np.longdouble(dtype.lowest), np.longdouble(dtype.largest)).astype(
            dtype.numpy
        )


def widened(array: Array) -> Array:
    """The same values in float64, or in a wider type for integers that it can't hold."""
    wide = array.dtype.kind in "iu" and array.itemsize == 8
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return array.astype(np.longdouble if wide else np.float64)


def ordinals(array: Array) -> Array:
    """Of floats."""
    return _mirrored(array.view(f"i{array.itemsize}")).astype(np.int64)


def from_ordinals(places: Array, dtype: DType) -> Array:
    if not dtype.is_float:
        return places.astype(dtype.numpy)
    return _mirrored(places.astype(f"i{dtype.size}")).view(dtype.numpy)


def _mirrored(signed: Array) -> Array:
    """Between sign-and-magnitude order and two's complement, either way."""
    result: Array = signed ^ ((signed >> (8 * signed.itemsize - 1)) & np.iinfo(signed.dtype).max)
    return result


def spans(intervals: Intervals, dtype: DType, *, closed: bool = False) -> list[range]:
    """The ordinals of every value in a range, or of the finite ones in a `closed` domain."""
    if intervals == ALL and dtype.is_float and not closed:
        return [range(-(2 ** (dtype.bits - 1)), 2 ** (dtype.bits - 1))]
    found = []
    for low, high in intervals:
        start = _first(low, dtype) if low else 0  # from 0 up means from +0
        found.append(
            range(start, _first(math.nextafter(high, math.inf) if closed else high, dtype))
        )
    return [span for span in found if span.stop > span.start]


def count(places: list[range]) -> int:
    return sum(span.stop - span.start for span in places)


def _first(limit: float, dtype: DType) -> int:
    """The ordinal of the first finite value that is not below `limit`, or one past the last."""
    inside = min(max(limit, dtype.lowest), dtype.largest)
    if not dtype.is_float:
        return math.ceil(inside) + (limit > dtype.largest)
    nearest = rounded([inside], dtype)
    if float(nearest[0]) == 0:
        return 1 if limit > 0 else -1  # past both zeros, or before both
    return int(ordinals(nearest)[0]) + (float(nearest[0]) < limit)


def ulp(values: Array, dtype: DType) -> Array:
    """The spacing of a dtype's values in the binade that holds each float64 value."""
    binade = (bits(values) & np.uint64(0x7FF << 52)).view(np.float64)
    spacing: Array = np.maximum(binade, dtype.smallest_normal) * 2.0**-dtype.fraction_bits
    return spacing


def subnormal(values: Array, dtype: DType) -> Array:
    """Where float64 values are too small to be normal in a dtype, and not zero."""
    found: Array = (np.abs(values) < dtype.smallest_normal) & (values != 0)
    return found
