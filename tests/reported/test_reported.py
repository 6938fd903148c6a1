"""Faults after public bug reports, each beside its sound twin."""

import pytest

from tests.repository import Repository

pytestmark = pytest.mark.xdist_group("reported")

# The claims that each fault fails, and words of its story.
FAULTS = {
    "streamk_cut": ({"max_absolute", "stress"}, "k="),
    "masked_tile_max": ({"stress"}, "kv_len="),
    "window_stale_values": ({"memory"}, "ignore"),
    "max_drops_nan": ({"nans"}, "nans: "),
    "topk_row_pitch": ({"views"}, "layouts"),
    "fp8_zero_block": ({"stress"}, "NaN"),
    "step_grad_count": ({"large"}, "requires"),
    "gqa_group_shift": ({"max_absolute", "memory", "stress"}, "reads outside"),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repo = Repository.create(tmp_path_factory.mktemp("reported") / "repo")
    for folder in ("contracts", "kernels", "refs"):
        repo.copy(f"tests/reported/{folder}", folder)
    return repo


def check_sound(project, name):
    outcome = project.check(f"{name}_sound")
    assert (outcome.failed(f"{name}_sound"), outcome.errors) == (set(), []), outcome.output


def check_broken(project, name, claims, words):
    outcome = project.check(f"{name}_broken")
    failed = outcome.failed(f"{name}_broken")
    assert outcome.errors == [], outcome.output
    assert failed and claims <= failed | {"stress"} and words in outcome.output, outcome.output
    if len(claims) == 1:
        assert failed == claims

    evidence = outcome.record(f"{name}_broken", min(claims))["evidence"]
    assert evidence["smallest"]
    replayed = project.run(*evidence["replay"].split()[1:], "--out", project.root.parent / "out")
    assert replayed.code == 1, replayed.output


@pytest.mark.parametrize("name", FAULTS)
def test_the_broken_kernel_is_refused_for_its_own_fault(project, name):
    check_broken(project, name, *FAULTS[name])


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_its_twin_passes(project, name):
    check_sound(project, name)


@pytest.mark.gpu
def test_a_cuda_kernel_whose_row_offset_wraps_is_refused_and_its_twin_passes(project):
    check_broken(project, "row_offset_int32", {"large"}, "requires")
    check_sound(project, "row_offset_int32")
