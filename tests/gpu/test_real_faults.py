"""On an NVIDIA GPU, sweeps find the published answers and each fault fails the right claim."""

import os

import pytest

from tests.repository import Repository

pytestmark = pytest.mark.gpu

# Gladman, Innocente, Mather and Zimmermann, "Accuracy of Mathematical Functions".
KNOWN_ANSWERS = [
    ("exp_all_cuda", "1.9310", "0x1.bcc73p+3"),
    ("log_all_cuda", "0.8642", "0x1.476956p-1"),
    ("sin_all_cuda", "1.4994", "0x1.8f5c76p+21"),
    ("tanh_all_cuda", "1.8148", "0x1.405748p-1"),
]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The faulty kernels, beside the shipped ones that they borrow."""
    repository = Repository.create(tmp_path_factory.mktemp("gpu") / "repo")
    repository.copy("tests/gpu/faulty", ".")
    for path in ("kernels/cuda", "kernels/python", "contracts/cuda/every_input.yml"):
        repository.copy(path)
    return repository


@pytest.fixture(scope="module")
def checked(repository):
    faults = "wrong_on_one_input writes_past_the_end atomic_sum fast_math_exp open_guard"
    return repository.check("*_all_cuda", "*_gemm", *faults.split())


@pytest.fixture(scope="module")
def fatal(repository):
    """Apart from the rest, since an endless loop wants a short limit and would spoil timings."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])  # On one core, the kernels are measured in turn.
    try:
        return repository.check("fatal_*", "--timeout", "5")
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize(("kernel", "ulps", "at"), KNOWN_ANSWERS)
def test_a_sweep_gives_the_known_answer_to_the_digit_and_the_input(checked, kernel, ulps, at):
    record = checked.record(kernel, "max_ulp")
    assert record["result"] == "pass"
    assert record["evidence"]["coverage"] == "exhaustive"
    assert f"{record['measured']:.4f}" == ulps
    assert abs(record["evidence"]["worst"]["inputs"]["x"]) == float.fromhex(at)


def test_a_kernel_wrong_on_one_input_of_all_is_refused_with_no_flag(checked):
    assert (checked.code, checked.verdict, checked.errors) == (1, "refused", [])
    assert checked.failed("wrong_on_one_input") == {"max_ulp"}
    worst = checked.record("wrong_on_one_input", "max_ulp")["evidence"]["worst"]
    assert worst["inputs"]["x"] == float.fromhex("0x1.3c0ca6p-77")


@pytest.mark.parametrize(
    ("kernel", "claim"),
    [
        ("writes_past_the_end", "memory"),
        ("atomic_sum", "bit_stable"),
        ("fast_math_exp", "max_ulp"),
        ("tf32_gemm", "max_absolute"),
        ("widening_gemm", "speedup"),
        ("open_guard", "guard"),
    ],
)
def test_a_fault_is_refused_by_its_own_claim_alone(checked, kernel, claim):
    assert checked.failed(kernel) == {claim}


def test_a_true_f32_gemm_meets_the_claim_that_tf32_misses(checked):
    assert checked.record("f32_gemm", "max_absolute")["result"] == "pass"


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [("fatal_1_illegal_address", "illegal"), ("fatal_2_endless_loop", "time limit")],
)
def test_a_kernel_that_ruins_its_context_does_not_run(fatal, kernel, cause):
    assert fatal.verdict == "refused"
    assert fatal.record(kernel, "runs")["result"] == "fail"
    assert cause in fatal.record(kernel, "runs")["evidence"]["detail"]


def test_the_kernel_after_an_illegal_address_and_an_endless_loop_still_passes(fatal):
    results = {r["result"] for r in fatal.results["records"] if r["kernel"] == "fatal_3_survivor"}
    assert results == {"pass"}
