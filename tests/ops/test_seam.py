"""An op that one module adds goes from contract to comment, with no other file knowing of it."""

import importlib
import sys
from pathlib import Path

import pytest

from kernel_ledger.engine.job import Options
from kernel_ledger.engine.run import run
from kernel_ledger.ledger.plan import plan_checkout
from kernel_ledger.ops.catalogue import CATALOGUE
from kernel_ledger.report.markdown import Outcome, comment

CONTRACT = """
    version: 1
    kernels:
      spread_cpu:
        op: spread
        dtype: {place: i32}
        source: spread.py
        entry: spread
        args: [x, width, place]
        claims: {max_absolute: {width: 1e-6, place: 0}}
"""
KERNEL = """
    def spread(x, width, place):
        width[:] = x.max(axis=1) - x.min(axis=1)
        place[:] = x.argmin(axis=1)
"""


@pytest.fixture
def judge(repo, monkeypatch):
    """Judges the working tree against a commit that has a sound kernel."""
    folder = Path(__file__).parent
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")  # workers import its reference
    importlib.import_module("toy_op")
    repo.write("contracts/spread.yml", CONTRACT)
    repo.write("spread.py", KERNEL)
    base = repo.commit()

    def judged():
        judgement = run(*plan_checkout(repo.root, base), Options())
        return judgement, comment(Outcome(judgement, base))

    yield judged
    del CATALOGUE["spread"], sys.modules["toy_op"]


def test_a_sound_kernel_passes_a_new_op(repo, judge):
    repo.edit("spread.py", "x.max(axis=1) - x.min(axis=1)", "-(x.min(axis=1) - x.max(axis=1))")
    judgement, text = judge()
    stress = next(record for record in judgement.results.records if record.claim == "stress")
    assert judgement.verdict == "pass" and "spread_cpu" in text
    assert stress.evidence.cases > 100 and stress.evidence.reference == "spread, in float64"


def test_a_new_op_gets_stress_from_its_roles(repo, judge):
    repo.edit("spread.py", "x.max(axis=1)", "x.max(axis=1, initial=-100)")
    judgement, text = judge()
    assert judgement.verdict == "refused"
    assert [record.claim for record in judgement.failures] == ["stress"]
    assert "kernel-ledger explain spread_cpu --case" in text


def test_narrowing_a_new_ops_domain_needs_approval(repo, judge):
    repo.edit("contracts/spread.yml", "    args", "    inputs: {x: {domain: [-9, 9]}}\n    args")
    judgement, text = judge()
    assert judgement.verdict == "needs_approval" and "the domain of x was narrowed" in text
