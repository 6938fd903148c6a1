import math

import pytest

from kernel_ledger.draft.claims import Claims
from kernel_ledger.draft.document import Value
from kernel_ledger.draft.runner import DraftRunner
from kernel_ledger.ledger.records import Record


@pytest.fixture
def propose(tmp_path):
    def propose(op, error, dtype="f32", stable="pass"):
        (tmp_path / "k.wgsl").touch()
        texts = {"op": op, "dtype": dtype, "source": "k.wgsl", "args": "[x, out]", "grid": "[1]"}
        keys = {key: Value(text) for key, text in (texts | {"claims": "{max_ulp: 1}"}).items()}
        claims = Claims(DraftRunner(tmp_path, "k", None, None).contract(keys))
        records = [
            Record(claim="max_absolute", bound=0, measured=error, result="fail"),
            Record(claim="max_relative", bound=0, measured=error, result="fail"),
            Record(claim="bit_stable", bound=0, result=stable),
        ]
        proposed = claims.proposed(records)
        return proposed and {claim: value.text for claim, value in proposed["claims"].items()}

    return propose


@pytest.mark.parametrize(
    ("op", "dtype", "error", "bound"),
    [
        ("tanh", "f32", 7e-7, "5e-6"),
        ("tanh", "f32", 0, "1e-6"),  # another device may round otherwise
        ("tanh", "f32", 4e-5, "1e-4"),
        ("tanh", "f16", 4.9e-4, "1e-3"),
        ("tanh", "bf16", 3.9e-3, "1e-2"),
        ("relu", "f32", 0, "0"),
        ("sum", "i32", 0, "0"),
    ],
)
def test_a_claim_is_a_round_number_with_headroom(propose, op, dtype, error, bound):
    assert propose(op, error, dtype)["max_relative"] == bound


@pytest.mark.parametrize(
    ("op", "dtype", "error"),
    [
        ("gelu", "f32", 4.7e-4),  # as gelu_tanh is
        ("round", "f32", 1e-9),
        ("tanh", "f16", 0.02),
        ("tanh", "f32", math.inf),
        ("tanh", "f32", None),
    ],
)
def test_no_claim_is_stretched_to_fit_a_wrong_kernel(propose, op, dtype, error):
    assert propose(op, error, dtype) is None


def test_bit_stable_is_claimed_only_where_it_held(propose):
    assert propose("tanh", 0)["bit_stable"] == "true"
    assert "bit_stable" not in propose("tanh", 0, stable="fail")
