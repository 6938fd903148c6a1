import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import kernel_ledger
from kernel_ledger.backends.python.runtime import connect
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.engine.job import Job, Options
from kernel_ledger.engine.worker import Worker
from kernel_ledger.ledger.plan import plan
from tests.repository import COMMAND

CONTRACT = """\
version: 1
defaults: {args: [x, out], requires: n <= 64, claims: {max_absolute: 1e-6, bit_stable: true}}
kernels:
  neg: {op: neg, source: my kernels/neg.py}
  abs: {op: abs, source: my kernels/abs.py}
"""
NEG = "my kernels/neg.py"


@pytest.fixture
def project(repo):
    repo.write("contracts/a.yml", CONTRACT)
    repo.write(NEG, "def main(x, out):\n    out[:] = -x\n")
    repo.write("my kernels/abs.py", "def main(x, out):\n    out[:] = abs(x)\n")
    repo.commit()
    return repo


def ledger(repo):
    return {file.stem: file.read_bytes() for file in (repo.root / "contracts/ledger").rglob("*.*")}


def states(repo):
    found = json.loads(repo.run("status", "--json").output)["kernels"]
    return {one["kernel"]: one["state"] for one in found}


def test_a_ledgers_life(project):
    assert project.run("seed").code == 0
    first = ledger(project)
    assert "Ledger: unchanged" in project.run("seed").output
    assert ledger(project) == first
    assert kernel_ledger.Ledger(project.root).is_preferred("neg", "CPU")
    assert not kernel_ledger.Ledger(project.root).is_audited("neg", "h100")

    project.edit(NEG, "-x", "x")
    assert states(project) == {"abs": "audited", "neg": "stale"}
    assert project.run("seed", "n*").code == 1
    assert states(project) == {"abs": "audited", "neg": "failing"}
    assert not kernel_ledger.Ledger(project.root).is_audited("neg", "python-cpu")

    project.edit("contracts/a.yml", f"  neg: {{op: neg, source: {NEG}}}\n", "")
    project.run("seed", "abs")
    assert sorted(ledger(project)) == ["abs", "neg"]
    project.run("seed")
    assert ledger(project) == {"abs": first["abs"]}


def test_a_branch_is_judged_against_its_merge_base(project):
    fork = project.git("rev-parse", "HEAD")
    project.edit("my kernels/abs.py", "abs(x)", "x")
    project.commit("main moves on")
    project.git("switch", "-qc", "branch", fork)
    project.edit("contracts/a.yml", "neg.py}", "neg.py, claims: {max_absolute: 1e-3}}")
    head = project.commit()

    outcome = project.check("--base", "main")
    assert (outcome.code, outcome.results["base"], outcome.results["head"]) == (3, fork, head)
    assert {record["kernel"] for record in outcome.results["records"]} == {"neg"}
    assert "contracts/a.yml:4: neg: max_absolute was raised from 1e-06 to 0.001" in outcome.output


def test_a_change_that_touches_no_kernel_starts_no_worker_and_imports_nothing_heavy(project):
    project.write("README.md", "words")
    outcome = project.check("--base", "main", env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in outcome.output.splitlines()}
    assert (outcome.code, outcome.results["devices"], "yaml" in imported) == (0, [], True)
    assert imported.isdisjoint(["numpy", "wgpu", "github", "rich", "kernel_ledger.engine.pool"])


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["nge"], "did you mean 'neg'?"),
        (["--base", "mian"], "names no commit"),
        (["--shard", "3/2"], "I from 1 to N"),
        (["--backend", "cuda"], "leaves no kernel"),
    ],
)
def test_a_bad_argument_is_an_error_and_the_results_are_still_written(project, args, words):
    outcome = project.check(*args)
    assert (outcome.code, outcome.verdict) == (2, "error")
    assert words in outcome.errors[0]


def test_a_device_that_is_not_there_is_an_error_that_lists_those_that_are(repo):
    repo.copy("tests/faults/contracts/mul_tail.yml", "contracts/a.yml")
    repo.copy("tests/faults/kernels", "kernels")
    outcome = repo.measure("seed", "--device", "No Such Card")
    assert (outcome.code, ledger(repo)) == (2, {})
    assert "wgpu-vulkan-" in outcome.errors[0]


def test_a_device_that_fails_its_known_answer_is_the_runners_fault(project, monkeypatch):
    monkeypatch.setattr(type(connect("python-cpu", None)), "healthy", lambda self: False)
    contract = plan(DiskTree(project.root)).head.contracts["neg"]
    measurement = Worker(None).measure(Job(project.root, contract, "", (), (), Options()))
    assert (measurement.records, measurement.problems[0].fault) == ((), "runner")


def test_no_kernel_outlives_a_killed_check(project):
    note = project.root.parent / "pid"
    project.write(
        NEG,
        f"""
        import os, pathlib
        def main(x, out):
            pathlib.Path({str(note)!r}).write_text(str(os.getpid()))
            while True:
                pass
        """,
    )
    with subprocess.Popen([*COMMAND, "check", "neg"], cwd=project.root) as check:
        assert eventually(lambda: note.exists() and note.read_text())
        check.kill()
    status = Path("/proc", note.read_text(), "cmdline")
    assert eventually(lambda: not status.exists() or not status.read_bytes())


def eventually(condition):
    return any(condition() or time.sleep(0.1) for _ in range(600))


def test_diff_shows_what_moved_between_two_result_files(project, tmp_path):
    project.run("check", "neg", "--json", tmp_path / "a.json")
    project.edit(NEG, "-x", "-x + (x > 1) / 4")
    project.run("check", "neg", "--json", tmp_path / "b.json")
    outcome = project.run("diff", tmp_path / "a.json", tmp_path / "b.json")
    assert (outcome.code, "0.25 (fail)" in outcome.output) == (0, True)
    assert "2 records changed, 3 the same" in outcome.output

    outcome = project.run("diff", tmp_path / "a.json", "contracts/a.yml")
    assert (outcome.code, "contracts/a.yml: is not a readable results file" in outcome.output) == (
        2,
        True,
    )


def test_lint_compiles_only_when_asked(repo):
    repo.copy("tests/faults/contracts/mul_tail.yml", "contracts/a.yml")
    repo.copy("tests/faults/kernels", "kernels")
    repo.edit("kernels/mul_tail_broken.wgsl", "let i =", "let i = =")
    assert repo.run("lint").code == 0
    outcome = repo.run("lint", "--compile")
    assert (outcome.code, "kernels/mul_tail_broken.wgsl:14" in outcome.output) == (2, True)
    assert "mul_tail_sound" not in outcome.output


def test_the_listings_need_no_contracts(repo):
    assert "x[rows, cols], (weight[cols]) → out[rows, cols]; eps = 1e-05" in repo.run("ops").output
    assert "wgpu-vulkan-" in repo.run("devices").output
    assert json.loads(repo.run("schema").output)["required"] == ["version", "kernels"]
    assert repo.run("check").code == repo.run("lint").code == 2


def test_the_api_checks_kernels_for_a_test_suite(project):
    project.edit(NEG, "-x", "x")
    report = kernel_ledger.check("neg", root=project.root)
    assert (bool(report), report.verdict, "expected" in str(report)) == (False, "refused", True)
    assert kernel_ledger.check("abs", root=project.root)
    with pytest.raises(kernel_ledger.CheckError, match="did you mean 'neg'"):
        kernel_ledger.Ledger(project.root).is_audited("nge", "cpu")


def test_a_repositorys_own_module_does_not_stand_in_for_a_real_one(project):
    project.write("numpy.py", "raise SystemExit('the wrong one')")
    command = [sys.executable, "-P", *COMMAND[1:], "check", "neg"]
    assert subprocess.run(command, cwd=project.root, capture_output=True).returncode == 0
