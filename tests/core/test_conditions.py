import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernel_ledger.core.conditions import implies
from kernel_ledger.core.expressions import parse


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ("n <= 64", "n < 129"),
        ("n < 64", "64 >= n"),
        ("d == 64", "d in (64, 128)"),
        ("d in (64, 128)", "d in (32, 128, 64)"),
        ("d in (64, 128)", "d % 32 == 0 and d <= 256"),
        ("n % 8 == 0 and 4 <= n <= 64", "n % 4 == 0 or n == 1"),
    ],
)
def test_a_wider_condition_follows_from_a_narrower_one_and_not_the_other_way(narrow, wide):
    assert implies(parse(narrow), parse(wide))
    assert not implies(parse(wide), parse(narrow))


OPERANDS = st.sampled_from(["n", "d", "n % 2", "n % 4", "0", "2", "4"])
TESTS = st.tuples(OPERANDS, st.sampled_from(["<", "<=", ">", ">=", "==", "!=", "<<"]), OPERANDS)
CONDITIONS = st.recursive(
    TESTS.map(" ".join),
    lambda inner: st.tuples(inner, st.sampled_from(["and", "or"]), inner).map(
        lambda parts: "({}) {} ({})".format(*parts)
    ),
    max_leaves=3,
).map(parse)


@settings(derandomize=True, max_examples=50)
@given(st.lists(CONDITIONS, min_size=12, max_size=12))
def test_no_value_meets_a_condition_and_misses_one_that_is_said_to_follow(conditions):
    points = [{"n": n, "d": d} for n in range(9) for d in range(6)]
    for old, new in itertools.product(conditions, repeat=2):
        assert not implies(old, new) or all(new(point) for point in points if old(point))
