import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernel_ledger.core.expressions import SIZE_ARITIES, parse
from kernel_ledger.core.scope import Scope

VALUES = {"n": 1000, "cc": 90, "offset": 0}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("ceil(n / 256)", 4),
        ("min(64, cdiv(n, 3), 900)", 64),
        ("next_pow2(n)", 1024),
        ("89 <= cc < 100", True),
        ("89 <= cc < 90", False),
        ("cc in (89, 90)", True),
        ("1 << 4 | 1", 17),
        ("−7 % 4", 1),
        ("offset == 0 or n % offset == 0", True),
        ("n // offset if offset else 2 ** 3", 8),
    ],
)
def test_an_expression_has_the_value_that_python_would_give(text, value):
    assert parse(text)(VALUES) == value


def test_spelling_does_not_tell_expressions_apart():
    assert parse("ceil( (n)/0x100 )") == parse("ceil(n / 256.0)") != parse("ceil(n / 128)")


@pytest.mark.parametrize(
    "text", ["os.system('x')", "n.real", "(lambda: 1)()", "[n][0]", "f'{n}'", "(m := 1)", "n ^ 2"]
)
def test_anything_but_arithmetic_is_refused(text):
    with pytest.raises(ValueError, match="not allowed"):
        parse(text)


def test_a_call_of_anything_but_a_known_function_is_refused():
    with pytest.raises(ValueError, match="unknown function '__import__'"):
        Scope([]).read("__import__('os')")


@pytest.mark.parametrize("text", ["9 ** 9 ** 9 ** 9", "1 << 10 ** 12", "n / offset", "sqrt(-n)"])
def test_an_expression_with_no_value_says_so_at_once(text):
    with pytest.raises(ValueError, match="has no value"):
        parse(text)(VALUES)


@pytest.mark.parametrize(
    ("text", "limit"), [("n + " * 200 + "n", "500 characters"), ("-" * 99 + "n", "60 deep")]
)
def test_an_expression_past_a_limit_is_refused(text, limit):
    with pytest.raises(ValueError, match=limit):
        parse(text)


TOKENS = ["n", "cc", "0", "1", "-2", "1e308", "0.5", "(", ")", ",", "if", "else", "in"]


@given(st.lists(st.sampled_from([*TOKENS, *SIZE_ARITIES]), max_size=9).map(" ".join) | st.text())
def test_any_text_has_a_number_for_a_value_or_a_reason_why_not(text):
    try:
        expression = parse(text)
        expression.check_calls(SIZE_ARITIES)
        outcome = expression(dict.fromkeys(expression.names, 3))
    except ValueError as error:
        outcome = len(str(error))
        assert outcome
    assert isinstance(outcome, int | float)
