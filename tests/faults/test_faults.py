"""Sixteen faults of kinds that have shipped, each beside its sound twin, on the real device."""

import pytest

from tests.repository import Repository

pytestmark = pytest.mark.xdist_group("faults")

NUMERIC = "max_absolute"
REASONS = {
    "gelu_overflow": "stress",
    "pow_negative": "stress",
    "round_ties": NUMERIC,
    "max_from_zero": "stress",
    "variance_padding": NUMERIC,
    "variance_one_pass": "stress",
    "mean_half": "stress",
    "matmul_tile_tail": "memory",
    "mul_tail": "memory",
    "log_softmax_scratch": "memory",
    "rms_fixed_eps": NUMERIC,
    "softmax_no_max": "stress",
    "softmax_all_nan": NUMERIC,
    "rope_pairing": NUMERIC,
    "attention_floor": "stress",
}


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    repo = Repository.create(tmp_path_factory.mktemp("faults") / "repo")
    repo.copy("tests/faults/contracts", "contracts")
    repo.copy("tests/faults/kernels", "kernels")
    return repo


@pytest.fixture(scope="module")
def checked(faults):
    return faults.check(*(f"{name}_broken" for name in REASONS))


@pytest.mark.parametrize(("name", "claim"), REASONS.items())
def test_the_broken_kernel_is_refused(checked, name, claim):
    assert claim in checked.failed(f"{name}_broken")
    assert "runs" not in checked.failed(f"{name}_broken")


@pytest.mark.slow
def test_their_twins_pass(faults):
    twins = [f"{name}_sound" for name in REASONS]
    outcome = faults.check(*twins)
    assert not any(map(outcome.failed, twins)), outcome.output


@pytest.mark.parametrize(
    ("name", "pattern", "smallest"),
    [
        ("mul_tail", "only where n % 4 != 0", "n=1"),
        ("matmul_tile_tail", "only where k % 16 != 0", "m=1 n=1 k=1"),
        ("variance_padding", "only where cols % 64 != 0", "rows=3 cols=2"),
        ("rope_pairing", "only where interleaved", "outer=3 seq=1 dim=14"),
        ("gelu_overflow", None, "n=1"),
    ],
)
def test_a_failure_names_its_pattern_and_its_smallest_shape(checked, name, pattern, smallest):
    evidence = checked.record(f"{name}_broken", REASONS[name])["evidence"]
    assert (evidence.get("pattern"), evidence["smallest"]) == (pattern, smallest)


def test_a_stress_failure_names_its_family(checked):
    assert (
        "opposite ends" in checked.record("attention_floor_broken", "stress")["evidence"]["family"]
    )


def test_a_sweep_finds_the_needle_and_the_ledger_remembers_it(faults):
    assert faults.check("needle_broken").code == 0

    swept = faults.measure("seed", "needle_*", "--exhaustive")
    worst = swept.record("needle_broken", NUMERIC)["evidence"]["worst"]
    assert (swept.code, swept.failed("needle_sound")) == (1, set())
    assert worst["inputs"] == {"x": float.fromhex("0x1.6a0a52p+0")}

    assert NUMERIC in faults.check("needle_broken").failed("needle_broken")
