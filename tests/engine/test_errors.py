"""Each rule for an error, with exact values; and the screened judge held to the plain one."""

import math
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernel_ledger.claims.numeric import METRICS
from kernel_ledger.core import floats
from kernel_ledger.core.dtypes import DTYPES, F32
from kernel_ledger.engine import errors
from kernel_ledger.engine.errors import ErrorMetrics, distances

INF, NAN = math.inf, math.nan
FLOATS = [name for name, dtype in DTYPES.items() if dtype.is_float]


def judged(got, expected, dtype="f32", **rules):
    """The absolute, relative and ULP errors of one element."""
    error_metrics = ErrorMetrics(DTYPES[dtype], **rules)
    arrays = np.array([got]).astype(error_metrics.dtype.numpy), np.array([expected], np.float64)
    each = tuple(float(error_metrics.errors(metric, *arrays)[0]) for metric in METRICS)
    assert error_metrics.worst(METRICS, *arrays) == {
        metric: (error, 0) for metric, error in zip(METRICS, each, strict=True)
    }
    return each


def test_the_three_metrics_divide_by_one_by_the_reference_and_by_its_spacing():
    assert judged(-5, -6) == (1, 1 / 6, 2**21)


@pytest.mark.parametrize(
    ("floor", "expected", "relative"),
    [(1, 0.25, 0.25), (0.3, 0.25, 0.25 / 0.3), (0.01, 0.25, 1), (0, 0, 0.5 / sys.float_info.min)],
)
def test_a_reference_below_the_floor_counts_as_the_floor(floor, expected, relative):
    assert judged(0.5, expected, floor=floor)[1] == relative


def test_the_floor_is_one_unless_it_is_stated():
    assert judged(0.5, 0.25)[1] == 0.25


@pytest.mark.parametrize(
    ("dtype", "got", "expected", "ulps"),
    [
        ("f32", 1 - 2**-24, 1, 0.5),  # The binade is the reference's, not the output's.
        ("f32", 1, 1 - 2**-25, 0.5),
        ("f32", 3 * 2**-149, 2**-149, 2),
        ("f32", 2**-149, 0, 1),
        ("f32", 0, 2**-151, 0.25),
        ("f64", 1 + 2**-52, 1, 1),
        ("f64", 5e-324, 0, 1),
        ("f16", 1, 1 + 2**-11, 0.5),
        ("f16", 2**-24, 0, 1),
        ("bf16", 2, 2.5, 32),
        ("f8e4m3", 448, 440, 0.25),
        ("f8e5m2", 1, 1.5, 2),
    ],
)
def test_an_ulp_is_the_spacing_of_the_outputs_dtype_at_the_reference(dtype, got, expected, ulps):
    assert judged(got, expected, dtype)[2] == ulps


@pytest.mark.parametrize(
    ("got", "expected"),
    [(NAN, 1), (1, NAN), (NAN, INF), (INF, NAN), (INF, 1), (3e38, INF), (-INF, INF), (-INF, 1e39)],
)
def test_nan_or_infinity_on_one_side_only_is_an_infinite_error(got, expected):
    assert judged(got, expected) == (INF, INF, INF)


@pytest.mark.parametrize(
    ("dtype", "got", "expected"),
    [
        ("f32", NAN, NAN),
        ("f32", -0.0, 0),
        ("f32", -INF, -INF),
        ("f32", INF, 2.0**128 - 2**103),
        ("f16", -INF, -65520),
        ("f8e4m3", NAN, 465),  # It has no infinity, so that is what overflow rounds to.
    ],
)
def test_an_output_that_the_reference_rounds_to_has_no_error(dtype, got, expected):
    assert judged(got, expected, dtype) == (0, 0, 0)


def test_within_a_binade_of_overflow_infinity_counts_as_the_next_power_of_two():
    assert judged(INF, 65504, "f16") == (32, 32 / 65504, 1)
    assert judged(-INF, -32768, "f16") == (32768, 1, 1024)
    assert judged(INF, 32767, "f16") == judged(-INF, 65504, "f16") == (INF, INF, INF)


def test_a_finite_output_beside_an_overflowing_reference_has_its_plain_error():
    assert judged(65504, 65536, "f16") == (32, 2**-11, 0.5)


def test_a_zero_stands_for_a_subnormal_result_only_where_flushing_is_allowed():
    assert judged(0, 2**-127, flush=True) == (0, 0, 0)
    assert judged(0, 2**-127)[2] == 2**22
    assert judged(0, 2**-126, flush=True)[2] == 1
    assert judged(2**-149, 2**-127, flush=True)[2] == 2**22 - 1


@pytest.mark.parametrize(
    ("dtype", "got", "expected", "error"),
    [
        ("i32", 7, 7, 0),
        ("i32", 2**31 - 2, 2**31 - 1, INF),
        ("u8", 0, 256, 0),  # What the dtype can't hold is undefined.
        ("i64", 2**53 + 1, 2**53, INF),
        ("bool", True, 5, 0),
        ("bool", True, 0, INF),
    ],
)
def test_integers_and_booleans_are_right_or_infinitely_wrong(dtype, got, expected, error):
    assert judged(got, expected, dtype) == (error,) * 3


def test_a_boolean_is_true_only_as_the_byte_one():
    got = np.array([1, 2], np.uint8).view(bool)
    assert ErrorMetrics(DTYPES["bool"]).errors("max_absolute", got, np.ones(2)).tolist() == [0, INF]


def test_of_several_right_answers_each_element_gets_the_nearest():
    got, first, second = np.float32([0, 1, 2]), np.array([5.0, 1, 1]), np.array([0.0, 0, 3])
    assert ErrorMetrics(F32).nearest(got, first, [second]).tolist() == [0, 1, 1]


def test_distances_count_ordered_bit_patterns_and_nan_matches_only_its_own_bits():
    other_nan = np.uint32(0x7FC00001).view(np.float32)
    first = np.float32([-0.0, 1, -(2**-149), NAN, NAN, NAN])
    second = np.float32([0, 1 + 2**-22, 2**-149, NAN, other_nan, 1])
    assert distances(first, second).tolist() == [1, 2, 3, 0, INF, INF]


def test_the_first_of_equal_errors_is_named_however_long_the_array():
    got = np.ones(2**19, np.float32)
    got[[300_000, 300_001, 500_000]] = 1.5
    assert ErrorMetrics(F32).worst(METRICS, got, np.ones(len(got))) == {
        "max_absolute": (0.5, 300_000),
        "max_relative": (0.5, 300_000),
        "max_ulp": (2**22, 300_000),
    }


@pytest.mark.parametrize("side", [0, 1])
def test_one_odd_element_among_equal_ones_is_found_on_either_side(side):
    arrays = np.full(2**16, 1.25, np.float32), np.ones(2**16)
    arrays[side][40_000] = 2
    wanted = {"max_absolute": ([1, 0.75][side], 40_000)}
    assert ErrorMetrics(F32).worst(wanted, *arrays) == wanted


def test_an_output_just_past_a_power_of_two_is_not_screened_out():
    expected = np.full(2**16, 1.5)
    expected[[0, -1]] = 1.5 + 1.75 * 2**-23, 2 - 2**-25
    got = np.full(len(expected), 1.5, np.float32)
    got[-1] = 2 + 2**-22
    assert ErrorMetrics(F32).worst(["max_ulp"], got, expected) == {"max_ulp": (2.25, 2**16 - 1)}


def test_a_part_that_breaks_no_record_leaves_it_standing():
    so_far = {"max_absolute": (0.5, -1), "max_ulp": (1.0, -1)}
    found = ErrorMetrics(F32).worst(so_far, np.float32([1, 1.5]), np.ones(2), so_far)
    assert found == {"max_absolute": (0.5, -1), "max_ulp": (2**22, 1)}


def nearly_right(dtype, random, length):
    """Outputs of one sign and size, with rare errors that crowd round the powers of two."""
    top = math.frexp(dtype.largest)[1] - 1
    exponent = random.choice([dtype.min_exponent - 1, dtype.min_exponent, -1, 0, 3, top])
    exponents = exponent - random.integers(0, random.integers(1, 4), length)
    fractions = np.where(random.random(length) < 0.7, 1, 1 + random.random(length))
    exact = floats.rounded(np.ldexp(fractions, exponents) * random.choice([-1, 1]), dtype)
    wrong = random.random(length) < 0.04
    got = floats.from_ordinals(
        floats.ordinals(exact) + wrong * random.integers(-2, 3, length), dtype
    )
    expected = floats.widened(exact)
    expected += wrong * random.uniform(-1, 1, length) * floats.ulp(expected, dtype)
    for array in (got, expected):
        if random.random() < 0.15:
            array[random.integers(length)] = random.choice([0, INF, -INF, NAN, -1])
    return got, expected


@settings(max_examples=400)
@given(
    dtype=st.sampled_from(["f32", "f32", *FLOATS]),
    floor=st.sampled_from([1, 0, 1e-6, 0.7, 40]),
    flush=st.booleans(),
    metrics=st.sets(st.sampled_from(METRICS), min_size=1),
    seed=st.integers(0, 2**32),
)
def test_screening_finds_exactly_what_judging_every_element_does(
    dtype, floor, flush, metrics, seed
):
    error_metrics = ErrorMetrics(DTYPES[dtype], floor, flush)
    with np.errstate(all="ignore"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(errors, "_BLOCK", 32)
        patch.setattr(errors, "_STRETCH", 128)
        got, expected = nearly_right(error_metrics.dtype, np.random.default_rng(seed), 900)
        each = {metric: error_metrics.errors(metric, got, expected) for metric in metrics}
        found = error_metrics.worst(metrics, got, expected)
    assert found == {metric: (one.max(), one.argmax()) for metric, one in each.items()}
