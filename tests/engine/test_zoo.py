"""Every check, seen to fail and to pass, on the small NumPy kernels in `zoo`."""

import pytest

from tests.repository import Repository

pytestmark = pytest.mark.xdist_group("zoo")


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    repo = Repository.create(tmp_path_factory.mktemp("zoo") / "repo")
    repo.copy("tests/engine/zoo", ".")
    repo.commit()
    return repo


@pytest.fixture(scope="module")
def checked(zoo):
    """Nothing here hangs, so nothing races a limit. `test_blame.py` has those that do."""
    return zoo.check("--timeout", 3600, env={"GITHUB_TOKEN": "secret"})


@pytest.mark.parametrize(
    ("kernel", "claims"),
    [
        ("all_nan", {"max_absolute", "stress"}),
        ("one_wrong_element", {"max_absolute"}),
        ("tampers_with_numpy", {"max_absolute", "stress"}),
        ("rarely_unstable", {"bit_stable"}),
        ("writes_past_the_end", {"memory"}),
        ("writes_before_the_start", {"memory"}),
        ("accumulates", {"memory"}),
        ("changes_its_input", {"memory"}),
        ("min_reads_too_far", {"memory"}),
        ("flushes_unasked", {"max_ulp"}),
        ("naive_rem", {"max_absolute"}),
        ("wide_add_through_a_double", {"max_absolute", "stress"}),
        ("last_argmax", {"stress"}),
        ("softmax_in_blocks", {"stress"}),
        ("half_sum_in_lanes", {"stress"}),
        ("raises", {"runs"}),
        ("crashes", {"runs"}),
        ("parity_within_0", {"parity"}),
        ("speedup_slow", {"speedup"}),
        ("guard_open_ended_gate_warm_up", {"guard"}),
        ("guard_gate_eager_warm_up", {"guard"}),
    ],
)
def test_a_fault_fails_its_own_claim_and_no_other(checked, kernel, claims):
    assert checked.failed(kernel) == claims


@pytest.mark.parametrize(
    "kernel",
    [
        *("neg", "zeroed", "in_place", "flushes_as_agreed", "sees_no_token", "quick_gelu"),
        *("wide_add", "softmax", "softmax_in_a_narrow_domain", "welford", "parity_within_2"),
        *("speedup_neg", "guard_gate_warm_up", "noisy"),
    ],
)
def test_a_sound_kernel_passes_whatever_its_neighbours_did(checked, kernel):
    assert {r["result"] for r in checked.results["records"] if r["kernel"] == kernel} == {"pass"}


@pytest.mark.parametrize(
    ("kernel", "claim", "words"),
    [
        ("writes_past_the_end", "memory", "writes past the end of out: element 1 of 1"),
        ("writes_before_the_start", "memory", "before the start of out: element -1"),
        ("accumulates", "memory", "say so with `zeroed`"),
        ("min_reads_too_far", "memory", "reads outside x: a large negative number"),
        ("rarely_unstable", "bit_stable", "1 of 16 runs"),
        ("crashes", "runs", "n=17"),
        ("speedup_on_no_case", "speedup", "no case fits"),
        ("guard_open_ended_gate_warm_up", "guard", "true at compute capability 121,"),
        ("guard_gate_eager_warm_up", "guard", "launches at compute capability 100 to 200"),
    ],
)
def test_a_failure_says_what_happened(checked, kernel, claim, words):
    record = checked.record(kernel, claim)
    assert record["result"] == "fail"
    assert words in record["evidence"]["detail"]


@pytest.mark.parametrize(
    ("kernel", "file", "words"),
    [
        ("empty_claim", "contracts/zoo.yml", "an all-zero out would meet them"),
        ("never_finite", "contracts/zoo.yml", "wherever the reference is finite"),
        ("needs_a_package", "kernels.py", "a_package_that_nobody_has"),
        ("reference_raises", "references.py", "ZeroDivisionError"),
        ("reference_single_precision", "references.py", "as float32, not float64"),
        ("reference_wrong_shape", "references.py", "in the shape (1, 1), not (1,)"),
        ("reference_changes_its_input", "references.py", "read-only"),
    ],
)
def test_what_is_not_the_kernels_fault_is_an_error_and_no_record(checked, kernel, file, words):
    (error,) = (error for error in checked.results["errors"] if error["kernel"] == kernel)
    assert (error["file"], words in error["message"]) == (file, True)
    assert not [record for record in checked.results["records"] if record["kernel"] == kernel]


def test_a_kernel_that_stops_passes_no_other_claim(checked):
    results = {
        r["claim"]: r["result"] for r in checked.results["records"] if r["kernel"] == "raises"
    }
    assert results == dict.fromkeys(
        ["max_absolute", "bit_stable", "runs", "memory", "stress"], "fail"
    )


def test_a_kernels_words_cannot_command_a_ci_runner(checked):
    assert "RuntimeError" in checked.output
    assert "::error::" not in checked.output


def test_the_printed_command_replays_the_worst_element(zoo, checked, tmp_path):
    evidence = checked.record("one_wrong_element", "max_absolute")["evidence"]
    assert (evidence["worst"]["index"], evidence["smallest"]) == ([2999], "n=3072")
    replayed = zoo.run(*evidence["replay"].split()[1:], "--out", tmp_path)
    assert (replayed.code, "out[2999]" in replayed.output) == (1, True)


def test_a_narrow_dtype_is_tried_on_every_value_with_no_flag(checked):
    evidence = checked.record("wrong_on_one_half", "max_absolute")["evidence"]
    assert (evidence["coverage"], evidence["worst"]["inputs"]) == ("exhaustive", {"x": 3.142578125})
    assert checked.record("neg", "max_absolute")["evidence"]["coverage"] == "sampled"


def test_each_output_is_held_to_its_own_bound(checked):
    records = [
        r
        for r in checked.results["records"]
        if (r["kernel"], r["claim"]) == ("moments", "max_absolute")
    ]
    assert {record["subject"]: record["result"] for record in records} == {
        "mean": "pass",
        "square": "fail",
    }


def test_a_waived_claim_is_still_measured(checked):
    assert checked.record("waived", "memory")["result"] == "waived"
    assert "waived: stress would pass" in checked.output


def test_a_claim_that_would_pass_one_percent_too_much_is_warned_of(checked):
    warned = {w["kernel"] for w in checked.results["warnings"] if "1% too large" in w["reason"]}
    assert "lenient_claim" in warned
    assert warned.isdisjoint(["neg", "softmax"])


def test_checking_writes_nothing_in_the_repository(zoo, checked):
    assert checked.code == 1
    assert zoo.git("status", "--porcelain", "--ignored") == ""
