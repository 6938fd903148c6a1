"""The stress bound, against values worked out by hand."""

import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernel_ledger.cases.case import Case
from kernel_ledger.claims.numeric import Numeric, numeric_claims
from kernel_ledger.claims.stress.bound import Allowance, Conditioning
from kernel_ledger.core.dtypes import F32
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.reference import Reference
from tests.trees import contract_of

U = 2.0**-24


def shares(op, x, errors, claims, usual=1.0, **keys):
    contract = contract_of(op=op, args=["x", "out"], grid=[1], claims=claims, **keys)
    x, reference = np.array(x, np.float64), Reference(Path(), contract, Clock())
    case = Case(dict(zip(contract.op.sizes, x.shape, strict=True)))
    allowed = Allowance.of(numeric_claims(contract), contract.dtypes["out"], lambda: usual)
    expected = reference.expected({"x": x}, case.values)
    bound = Conditioning(reference, case, {"x": x}, expected, {"out": allowed})
    return bound.shares("out", np.array(errors, np.float64), 0)


def bound(op, x, claims, **keys):
    with np.errstate(divide="ignore"):
        return 1 / shares(op, x, [1.0] * len(x), claims, **keys)


def test_a_pointwise_bound_is_for_each_element():
    # x² moves by x²(2δ + δ²). M is the result, or 1 where that is smaller.
    delta = 4 * U + U + 1e-5
    moved = 2 * delta + delta**2
    by_hand = [4 * 100 * moved + 100 / 32 + 1e-5, 4 * 0.25 * moved + 1 / 32 + 1e-5]
    assert bound("sqr", [10, 0.5], {"max_absolute": 1e-5}) == pytest.approx(by_hand, rel=1e-9)


def test_a_result_that_is_nan_changes_no_other_elements_bound():
    alone, beside = (bound("sqrt", x, {"max_absolute": 1e-5})[0] for x in ([100], [100, -1]))
    assert beside == alone > 10 / 32 + 1e-5


def test_a_sum_that_cancels_is_allowed_what_its_terms_could_do():
    # The sum is 2, but moving each term away from the other moves it by 1998·δ.
    delta = 4 * U + 2 * U + 1e-3
    by_hand = 4 * 1998 * delta + 2 / 32 + 1e-3 * 0.5
    found = bound("sum", [[1000, -998]], {"max_relative": 1e-3}, relative_floor=0.5)
    assert found == pytest.approx([by_hand], rel=1e-9)


def test_a_coarse_dtype_and_a_loose_claim_widen_it():
    # In bf16 u is 2⁻⁸, so 16 units in the last place are an eighth of the result.
    delta = 4 * 2**-8 + U + 1 / 8
    by_hand = 4 * 8 * delta + 2 / 8 * 8
    assert bound("neg", [8], {"max_ulp": 16}, dtype="bf16") == pytest.approx([by_hand], rel=1e-9)


def test_an_absolute_claim_counts_as_a_share_of_the_usual_result():
    delta = 4 * U + U + 5 / 50
    by_hand = 4 * 1000 * delta + 2 * 5 / 50 * 1000 + 5
    assert bound("neg", [1000], {"max_absolute": 5}, usual=50) == pytest.approx([by_hand], rel=1e-9)


@pytest.mark.parametrize(("claim", "relative"), [(1e-5, 1e-3), (1e-3, 2**-8), (0.01, 0.01)])
def test_on_small_results_it_counts_for_more_but_for_no_more_than_bf16(claim, relative):
    by_hand = 4 * 1000 * (4 * U + U + relative) + 1000 / 32 + claim
    found = bound("neg", [1000], {"max_absolute": claim}, usual=0.01)
    assert found == pytest.approx([by_hand], rel=1e-9)


def test_a_claim_of_zero_allows_nothing():
    assert shares("neg", [1, 1], [0, 1e-30], {"max_absolute": 0}).tolist() == [0, math.inf]


def test_a_result_within_the_bound_of_overflow_is_not_judged():
    found = shares("neg", [3.39e38, 3e38], [math.inf] * 2, {"max_absolute": 1e-5})
    assert found.tolist() == [0, math.inf]


CLAIMS = st.builds(
    Numeric,
    st.sampled_from(Numeric.names),
    st.floats(0, 1e9),
    outputs=st.just(("out",)),
    floor=st.floats(0, 1e3),
)


@given(st.lists(CLAIMS, min_size=1, max_size=3), CLAIMS, st.floats(0, 1e6))
def test_an_added_claim_never_widens_it(claims, added, usual):
    before, after = (Allowance.of(some, F32, lambda: usual) for some in (claims, [*claims, added]))
    assert after.relative <= before.relative and after.absolute <= before.absolute
    assert after.exact >= before.exact


@pytest.mark.parametrize("dtype", ["f8e4m3", "f8e5m2", "f16"])
def test_a_small_element_must_be_finite_though_large_ones_make_the_bound_overflow(dtype):
    # No sum that is this large fits, but that is no reason for the sum of zeros to be NaN.
    x = [[1e7, 1e7], [0, 0]]
    found = shares("sum", x, [math.inf] * 2, {"max_relative": 0.07}, dtype={"out": dtype})
    assert found.tolist() == [0, math.inf]


@pytest.mark.parametrize(("floor", "holds"), [(1, True), (1e-9, False)])
def test_the_relative_floor_of_a_contracts_own_op_counts(floor, holds):
    # In its tail, f32 gives −0 for a GELU's gradient, of which the true value is 1.04e-6.
    contract = contract_of(
        {"refs.py": ""},
        op={"inputs": {"x": ["m", "n"]}, "outputs": {"out": ["m", "n"]}, "reference": "refs.py:f"},
        args=["x", "out"],
        grid=[1],
        cases=[{"m": 1, "n": 1}],
        claims={"max_relative": 1e-5},
        relative_floor=floor,
    )
    expected = {"out": np.array([[1.04e-6]])}
    reference = SimpleNamespace(contract=contract, expected=lambda *_: expected)
    allowed = {"out": Allowance.of(numeric_claims(contract), F32, lambda: 1.0)}
    bound = Conditioning(
        reference, Case({"m": 1, "n": 1}), {"x": np.ones((1, 1))}, expected, allowed
    )
    (share,) = bound.shares("out", expected["out"].ravel(), 1)
    assert share == pytest.approx(1.04e-6 / (1.04e-6 / 32 + 1e-5 * floor))
    assert (share <= 1) == holds
