"""Lavapipe's loop cap excuses a long loop, and nothing else."""

import pytest

from tests.repository import Repository

pytestmark = pytest.mark.xdist_group("loops")


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    repo = Repository.create(tmp_path_factory.mktemp("loops") / "repo")
    repo.copy("tests/engine/loops/sum.wgsl", "sum.wgsl")
    repo.copy("tests/engine/loops/contract.yml", "contracts/k.yml")
    repo.write("refs.py", "def total(x): return x.sum(keepdims=True)")
    outcome = repo.check()
    if "llvmpipe" not in outcome.results["devices"][0]["slug"]:
        pytest.skip("only lavapipe ends long loops")
    return outcome


def test_a_sound_kernel_passes_and_its_long_cases_are_listed(checked):
    assert checked.failed("square") == set()
    (listed,) = (one["reason"] for one in checked.results["not_tried"] if one["kernel"] == "square")
    assert "past the loop cap" in listed and "n=256" in listed


def test_a_wrong_kernel_is_refused_with_no_word_of_the_cap(checked):
    assert "max_absolute" in checked.failed("wrong")
    assert "65,535" not in str(checked.record("wrong", "max_absolute"))


def test_a_stated_case_past_the_cap_is_an_error_with_a_remedy(checked):
    (error,) = checked.results["errors"]
    assert error["kernel"] == "stated"
    assert all(words in error["message"] for words in ("n=300", "65,535", "smaller `cases`"))


@pytest.mark.parametrize(
    ("kernel", "where"),
    [
        ("endless", "n=1, which is tiny"),
        ("endless_if_odd", "n=1, which is tiny"),
        ("endless_past_a_tile", "n=257, though fewer than"),
        ("endless_on_values", "ordinary values at n=256"),
    ],
)
def test_a_loop_that_never_ends_is_the_kernels_fault(checked, kernel, where):
    detail = checked.record(kernel, "runs")["evidence"]["detail"]
    assert "runs" in checked.failed(kernel)
    assert "never to end" in detail and where in detail
