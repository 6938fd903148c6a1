from contextlib import closing

import pytest

from kernel_ledger.cases.case import Case
from kernel_ledger.claims.large import huge, huge_shapes
from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.job import Job, Options
from kernel_ledger.engine.launching import LoadedKernel
from kernel_ledger.engine.running import CaseRunner
from kernel_ledger.engine.tally import Tally

pytestmark = pytest.mark.xdist_group("large")


@pytest.mark.parametrize("kernel", ["sound", "short_counter_as_promised", "past_the_grid"])
def test_a_kernel_that_keeps_its_promise_passes(checked, kernel):
    assert (checked.failed(kernel), checked.errors) == (set(), [])


@pytest.mark.parametrize(
    ("kernel", "line"),
    [
        ("short_counter", "requires: cols <= 65536"),
        ("capped_grid", "requires: rows <= 32768"),
        ("float_count", "requires: rows * cols <= 1677"),
    ],
)
def test_a_limit_fails_large_alone_and_the_narrower_promise_is_named(checked, replay, kernel, line):
    assert checked.failed(kernel) == {"large"}
    assert line in checked.record(kernel, "large")["evidence"]["detail"]
    assert replay(kernel, "large").code == 1


def test_a_fault_that_takes_two_long_ragged_axes_is_found(checked):
    assert checked.failed("two_tails") & {"max_absolute", "stress"}


def test_on_the_cpu_huge_tensors_are_listed_as_not_tried(checked):
    assert "past 2³¹ elements: they would lie in the host's memory" in checked.output


def test_fixed_shapes_past_the_usual_budget_are_still_stressed(repo):
    repo.copy("tests/called/large/kernels.py", "kernels.py")
    repo.write(
        "contracts/k.yml",
        """
        version: 1
        kernels:
          k: {op: max, source: kernels.py, entry: sound, args: [x, out], claims: {max_absolute: 0},
              requires: rows == 4100 and cols == 4100, cases: [{rows: 4100, cols: 4100}]}
        """,
    )
    outcome = repo.check()
    assert outcome.verdict == "pass", outcome.output
    assert outcome.record("k", "stress")["evidence"]["cases"] >= 4


@pytest.fixture
def past_a_lower_limit(project, monkeypatch):
    """The probe past 2³¹ elements, at a limit that any machine has the memory for."""
    monkeypatch.setattr(huge_shapes, "LIMIT", 2**20)

    def probe(entry, label=None):
        project.write("contracts/huge.yml", project.read("huge.yml"))
        contract = read_contracts(DiskTree(project.root)).kernels[entry]
        (project.root / "contracts/huge.yml").unlink()
        context = contract.code.backend.runtime.connect(contract.code.platform, None)
        job = Job(project.root, contract, "0" * 12, (), (), Options(exhaustive=True))
        tally = Tally(next(claim for claim in contract.claims if claim.name == "large"))
        with closing(LoadedKernel(project.root, contract, context, Clock())) as kernel:
            runner = CaseRunner(job, kernel, None)
            if label:
                huge.replay_huge(runner, tally, Case.parse(label, contract))
            else:
                huge.past_the_index_limit(runner, tally)
        return tally, runner.not_tried

    return probe


def test_an_offset_that_wraps_is_found_by_a_repeated_case_and_by_its_replay(past_a_lower_limit):
    tally, _ = past_a_lower_limit("wrapped_offset")
    assert not tally.holds
    assert "add `requires: rows * cols < 1048576`" in tally.detail
    assert not past_a_lower_limit("wrapped_offset", tally.case.label)[0].holds


def test_a_backward_pass_is_judged_there_but_for_what_sums_every_row(past_a_lower_limit):
    assert not past_a_lower_limit("wrapped_norm")[0].holds
    assert past_a_lower_limit("norm")[0].holds
    tally, not_tried = past_a_lower_limit("norm_both_ways")
    assert tally.holds and any("the value of d_weight" in reason for reason in not_tried)


def test_one_that_does_not_wrap_passes_with_nothing_left_out(past_a_lower_limit):
    tally, not_tried = past_a_lower_limit("sound")
    assert tally.holds and not any("2³¹" in reason for reason in not_tried)
