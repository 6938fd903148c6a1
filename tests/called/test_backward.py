"""Kernels that are a backward pass alone. None of them needs torch."""

import pytest

from tests.trees import contract_of, problem_of

pytestmark = pytest.mark.xdist_group("backward")


@pytest.mark.parametrize(
    "kernel",
    [
        "softmax",
        "bias_alone",
        "of_a_map",
        "of_a_formula",
        "of_a_broadcast",
        "exp_to_100",
        "l2_norm_cancelling",
        "padded",
        "ignored_labels_by_a_mask",
    ],
)
def test_a_right_gradient_passes(checked, kernel):
    assert (checked.failed(kernel), checked.errors) == (set(), []), checked.output


@pytest.mark.parametrize(
    "kernel",
    [
        "relu_closed",
        "relu_halfway",
        "relu_open",
        "max_to_the_last",
        "max_shared",
        "maximum_unevenly",
        "top_in_another_order",
    ],
)
def test_so_does_any_subgradient(checked, kernel):
    assert checked.failed(kernel) == set(), checked.output


@pytest.mark.parametrize(
    ("kernel", "claim"),
    [
        ("softmax_diagonal", "max_absolute"),
        ("softmax_of_packed_gradients", "views"),
        ("softmax_through_half", "stress"),
        ("exp_to_80", "stress"),
        ("l2_norm_not_cancelling", "max_normwise"),
        ("relu_too_steep", "max_absolute"),
        ("max_to_every_tie", "stress"),
        ("maximum_twice", "max_absolute"),
        ("maximum_never", "max_absolute"),
    ],
)
def test_a_wrong_one_is_refused_and_so_is_its_replay(checked, replay, kernel, claim):
    assert claim in checked.failed(kernel)
    assert replay(kernel, claim).code == 1


def test_an_incoming_gradient_comes_broadcast_too(checked):
    evidence = checked.record("softmax_of_packed_gradients", "views")["evidence"]
    assert "d_out" in evidence["pattern"] and "broadcast" in evidence["pattern"]


@pytest.mark.parametrize(
    ("function", "words"),
    [("copied_out", "into a plain array"), ("through_a_view", "another out while it is traced")],
)
def test_code_that_cannot_be_followed_is_an_error_and_no_wrong_gradient(repo, function, words):
    repo.copy("tests/called/backward", ".")
    repo.edit("contracts/backward.yml", "refs.py:scaled_rows", f"refs.py:{function}")
    (error,) = repo.check("of_a_map").errors
    assert words in error and "`arrays: torch`" in error


def test_a_gradient_has_its_tensors_dtype_and_only_those_named_are_judged():
    args, dtype = ["x", "weight", "d_out", "d_weight"], {"*": "bf16", "weight": "f32"}
    contract = contract_of(op={"backward": "layer_norm"}, args=args, dtype=dtype)
    assert list(contract.op.outputs) == ["d_weight"]
    assert {k: str(v) for k, v in contract.dtypes.items()} == {
        **dict.fromkeys(["x", "out", "d_out"], "bf16"),
        **dict.fromkeys(["weight", "d_weight"], "f32"),
    }


@pytest.mark.parametrize(
    ("op", "args", "words"),
    [
        ({"backward": "softmx"}, [], "did you mean 'softmax'?"),
        ({"backward": "softmax"}, ["out", "d_x"], "never given d_out"),
        ({"backward": "softmax"}, ["out", "d_out"], "it has no output; name d_x"),
        ({"backward": "softmax"}, ["d_out", "dx"], "did you mean 'd_x'?"),
        ({"backward": "argmax"}, [], "no gradient flows back through out"),
        ({"backward": "softmax", "like": "sum"}, [], "`backward` stands alone"),
        ({"backward": {"backward": "softmax"}}, [], "unknown key 'backward'"),
        ({"like": "add", "inputs": {"b": ["m"]}}, [], "b can't be broadcast to out"),
        ({"like": "add", "arrays": "torch"}, [], "`arrays` says what a `reference` takes"),
    ],
)
def test_bad_use_is_an_error_that_says_what_to_do(op, args, words):
    assert words in problem_of(op=op, args=args, grid=[1])
