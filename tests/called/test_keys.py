"""Indices, generated inputs, outputs with several right answers, and the smaller keys."""

import pytest

from tests.trees import contract_of, problem_of

pytestmark = pytest.mark.xdist_group("keys")


@pytest.mark.parametrize(
    "kernel",
    [
        *("lookup", "generated_segment_sums", "valid_argsort", "valid_argsort_last_tie_first"),
        *("packed_nibbles", "levels_truncated_within_1", "words_capped", "floors_moments"),
        *("floor_under_stress", "encoded_labels", "undefined_reference"),
    ],
)
def test_a_sound_kernel_passes(checked, kernel):
    assert (checked.failed(kernel), checked.errors) == (set(), [])


@pytest.mark.parametrize(
    ("kernel", "claim", "words"),
    [
        ("lookup_short_of_the_last", "max_absolute", "vocab=3"),
        ("lookup_blind_to_repeats", "stress", "index throughout"),
        ("generated_segment_sums_never_empty", "max_absolute", "segments="),
        ("valid_argsort_by_rank", "stress", "order is not valid: refs.py:sorts gives False"),
        ("packed_nibbles_swapped", "max_absolute", "n=2"),
        ("levels_truncated_within_0", "max_absolute", "n="),
        ("levels_of_14_within_1", "max_absolute", "n="),
        ("words_capped_always_summing", "max_absolute", "mode == 'mean'"),
        ("words_capped_at_zero_for_none", "max_absolute", "cap=null"),
        ("floors_moments_1_percent_off", "max_relative", "small"),
        ("let_in_a_shape", "max_absolute", "77"),
        ("edges_of_a_short_tensor", "max_absolute", "@part="),
    ],
)
def test_each_key_refuses_a_kernel_and_so_does_the_replay(checked, replay, kernel, claim, words):
    assert claim in checked.failed(kernel)
    assert words in str(checked.record(kernel, claim)["evidence"])
    assert replay(kernel, claim).code == 1


def test_a_tolerance_shows_how_far_the_integers_are_off(checked):
    assert checked.record("levels_truncated_within_1", "max_absolute")["measured"] == 1
    assert checked.record("levels_of_14_within_1", "max_absolute")["measured"] == 2


def test_a_reference_that_is_nan_inside_the_domain_gets_a_warning(checked):
    warned = [w["kernel"] for w in checked.results["warnings"] if "is NaN on finite" in w["reason"]]
    assert warned == ["undefined_reference"]


@pytest.mark.parametrize(
    ("kernel", "old", "new", "words"),
    [
        ("generated_segment_sums", "- 1)), n)", "- 1)), [n, n])", "cuts returned the shape"),
        ("generated_segment_sums", "- 1)), n)", "- 1)), 0.5)", "values that ends, as i32, can't"),
        ("generated_segment_sums", "(rng, n,", "(rgn, n,", "did you mean 'rng'?"),
        ("valid_argsort", "return whole &", "return whole * 1.0 *", "not a bool or an array"),
        ("valid_argsort", "return whole &", "return hole &", "sorts raised NameError"),
        ("packed_nibbles", ", -1).ravel()", ", -1)", "unpack returned the shape"),
    ],
)
def test_a_faulty_helper_is_an_error_and_not_the_kernels_failure(repo, kernel, old, new, words):
    repo.copy("tests/called/keys", ".")
    repo.edit("refs.py", old, new)
    outcome = repo.check(kernel)
    assert outcome.verdict == "error" and words in outcome.errors[0], outcome.output


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"inputs": {"x": {"range": [0, "col"]}}}, "unknown name 'col'; did you mean 'cols'?"),
        ({"inputs": {"x": {"range": ["cols", 0]}}}, "is empty in every case"),
        ({"inputs": {"x": {"generate": "f"}}}, "write it as folder/file.py:function"),
        ({"inputs": {"x": {"generate": "r.py:f", "edges": [1]}}}, "put its edges there"),
        ({"outputs": {"y": {"valid": "r.py:f"}}}, "unknown output 'y'"),
        ({"outputs": {"out": {"encode": "r.py:f"}}}, "`encode` and `decode` go together"),
        ({"claims": {"max_absolute": {"q": 1}}}, "unknown output 'q'"),
        ({"relative_floor": {"y": 1}}, "unknown output 'y'"),
        ({"op": "rms_norm", "params": {"eps": "mean"}}, "a string is written {value: mean}"),
        ({"matrix": [{"T": 1}, {"U": 2}]}, "give every row the same names"),
        ({"let": {"a": "b", "b": "a"}}, "is a circle"),
    ],
)
def test_bad_use_is_an_error_that_says_what_to_do(keys, words):
    assert words in problem_of({"r.py": ""}, **keys)


def test_a_range_follows_each_case():
    contract = contract_of(inputs={"x": {"range": [0, "cols"]}})
    assert contract.inputs["x"].at({"rows": 2, "cols": 7})[0] == ((0, 7),)
