import math

import numpy as np
import pytest

from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DTYPES, F32
from kernel_ledger.core.intervals import ALL, between

NARROW = [DTYPES[name] for name in ("f16", "bf16", "f8e4m3", "f8e5m2")]


@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_ordinals_put_every_value_in_order(dtype):
    (span,) = floats.spans(ALL, dtype)
    values = floats.from_ordinals(np.array(span), dtype)
    finite = floats.widened(values)[np.isfinite(floats.widened(values))]
    assert len(set(floats.bits(values).tolist())) == 2**dtype.bits
    assert (np.diff(finite) >= 0).all()
    assert (finite[-1], finite[finite > 0][0]) == (dtype.largest, floats.ulp(np.zeros(1), dtype)[0])
    assert floats.ordinals(values).tolist() == list(span)


@pytest.mark.parametrize(
    ("dtype", "low", "high", "count"),
    [
        ("f32", 1, 2, 2**23),
        ("f32", 0, 1, 0x3F800000),
        ("f32", -1, 0, 0x3F800000),
        ("f32", -1, 1, 2 * 0x3F800000 + 1),  # both zeros and −1, without 1
        ("f16", 60000, 1e9, 173),
        ("f16", 1e5, 1e9, 0),
        ("i8", -8, 8, 16),
        ("u8", -8, 7.5, 8),
        ("i8", -1000, 1000, 256),
    ],
)
def test_a_range_is_half_open(dtype, low, high, count):
    assert floats.count(floats.spans(between(low, high), DTYPES[dtype])) == count


def test_an_ulp_follows_the_references_binade_down_to_the_subnormals():
    values = np.array([1, -1.999, 2, 0.75, 2.0**-126, 1e-44, 0])
    exponents = [math.log2(unit) for unit in floats.ulp(values, F32)]
    assert exponents == [-23, -23, -22, -24, -149, -149, -149]


@pytest.mark.parametrize(("dtype", "value"), [("u32", -1), ("u32", 2.5), ("i8", 128), ("f16", 1e5)])
def test_a_scalar_that_a_dtype_cannot_hold_is_refused(dtype, value):
    with pytest.raises(ValueError, match=dtype):
        DTYPES[dtype].scalar(value)
