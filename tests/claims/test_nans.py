import pytest

from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core.problems import CheckError
from tests.claims.probes import probed
from tests.ledger.test_loosenings import reasons
from tests.trees import SOFTMAX, MemoryTree, contract_file

PYTHON = {"source": "k.py", "args": ["x", "out"], "grid": None}


def tree(version, **keys):
    text = contract_file(k=keys).replace("version: 1", f"version: {version}")
    return MemoryTree({"k.wgsl": "fn main() {}", "k.py": "", "contracts/k.yml": text})


@pytest.mark.parametrize(
    ("kernel", "words", "narrower"),
    [
        ("aligned_skipping_max", "is not NaN", "contain"),
        ("tiled_skipping_max", "is not NaN", "contain"),
        ("flagged_max", "is not NaN", "contain"),
        ("one_sided_maximum", "NaN in a[", "contain"),
        ("skipping_argmax", "is not the number that the reference gives", "contain"),
        ("sum_of_numbers", "is not the number that the reference gives", "none"),
        ("leaking_sum", "does not depend on that element", "none"),
        ("silent_relu", "it never writes 1 of", "none"),
    ],
)
def test_a_refusal_says_what_came_of_the_nan_and_names_the_narrower_promise(
    kernel, words, narrower
):
    failed, _ = probed(kernel)
    assert failed.keys() == {"nans"}
    assert words in failed["nans"].detail
    assert failed["nans"].detail.endswith(f"say `nans: {narrower}`")


def test_the_smallest_case_is_given_and_its_replay_fails_alike():
    evidence = probed("skipping_max")[0]["nans"]
    assert evidence.smallest == "rows=1 cols=2"
    assert probed("skipping_max", evidence.replay)[0]["nans"].detail == evidence.detail


@pytest.mark.parametrize(
    "kernel",
    [
        *("contained_max", "sound_argmax", "in_place_relu", "sign", "quantise"),
        "skipping_attention",
    ],
)
def test_a_sound_kernel_passes(kernel):
    assert probed(kernel) == ({}, [])


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [("finite_sum", "the contract's own code raises"), ("unpack", "its encoding can't hold one")],
)
def test_a_nan_that_cannot_be_passed_is_listed_as_not_tried(kernel, reason):
    failed, (untried,) = probed(kernel)
    assert not failed and untried.startswith(f"NaN in x: {reason}")


def test_a_kernel_that_raises_on_a_nan_fails_this_claim_alone(repo):
    repo.copy("tests/claims/poisoned", ".")
    outcome = repo.check("checked_relu")
    assert outcome.failed("checked_relu") == {"nans"}
    assert "say `nans: none`" in outcome.output


def test_a_replay_outside_the_tensor_is_an_error():
    with pytest.raises(CheckError, match=r"x:3:0 is no part of x, whose shape is \[3, 9\]"):
        probed("sound_max", "rows=3,cols=9,@nan=x:3:0")


@pytest.mark.parametrize(
    ("version", "keys", "levels"),
    [
        (1, PYTHON, []),
        (1, PYTHON | {"nans": "contain"}, ["contain"]),
        (2, PYTHON, ["propagate"]),
        (2, PYTHON | {"nans": "none"}, []),
        (2, PYTHON | {"op": "neg", "dtype": "i32"}, []),
        (2, {}, []),
        (2, {"nans": "propagate"}, ["propagate"]),
    ],
)
def test_the_default_follows_the_version_and_the_back_end(version, keys, levels):
    claims = read_contracts(tree(version, **keys)).kernels["k"].claims
    assert [claim.level for claim in claims if claim.name == "nans"] == levels


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"nans": True}, "should be 'none', 'contain' or 'propagate', but is true"),
        ({"claims": SOFTMAX["claims"] | {"nans": "contain"}}, "move it out, beside `claims`"),
    ],
)
def test_a_mistake_is_told_with_its_remedy(keys, message):
    (problem,) = read_contracts(tree(2, **keys)).problems
    assert message in problem.message


@pytest.mark.parametrize(
    ("strong", "weak"), [("propagate", "contain"), ("propagate", "none"), ("contain", "none")]
)
def test_weakening_it_is_a_loosening_and_strengthening_is_free(strong, weak):
    before, after = tree(1, nans=strong), tree(1, nans=weak)
    assert reasons(before, after) == [f"`nans` was weakened from {strong} to {weak}"]
    assert reasons(after, before) == []
