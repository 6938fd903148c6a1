import subprocess
import sys

import pytest

CONTRACTS = """
    version: 1
    defaults:
      {op: neg, source: kernels.py, args: [x, out], requires: n <= 64, claims: {max_ulp: 0}}
    kernels:
      right: {entry: right}
      wrong: {entry: wrong}
      misspelt: {entyr: right}
"""


@pytest.fixture
def run(repo):
    repo.write("contracts/k.yml", CONTRACTS)
    repo.write("kernels.py", "def right(x, out): out[:] = -x\ndef wrong(x, out): out[:] = x")
    repo.write("test_own.py", "def test_own(): assert 1 + 1 == 2")

    def run(*args):
        command = [sys.executable, "-m", "pytest", "-v", *args]
        return subprocess.run(command, cwd=repo.root, capture_output=True, text=True).stdout

    return run


def test_each_kernel_is_a_test_and_a_failure_prints_the_report(run):
    output = run("contracts/")
    assert "2 failed, 1 passed" in output and "contracts/k.yml::right PASSED" in output
    assert "replay" in output and "kernel-ledger explain wrong" in output
    assert "did you mean 'entry'?" in output
    assert "pytest_plugin.py" not in output


def test_one_kernel_can_be_named(run):
    assert "1 passed in" in run("contracts/k.yml::right")


@pytest.mark.parametrize("args", [(), (".",)])
def test_nothing_is_collected_unless_the_folder_is_asked_for(run, args):
    assert "collected 1 item" in run(*args)


def test_testpaths_asks_for_it_too(run, repo):
    repo.write("pytest.ini", "[pytest]\ntestpaths = contracts")
    assert "collected 3 items" in run("--collect-only")


def test_a_file_that_cannot_be_read_is_an_error_at_its_line(run, repo):
    repo.write("contracts/k.yml", "version: 1\nkernels: ]\n")
    assert "ERROR collecting contracts/k.yml" in (output := run("contracts"))
    assert "contracts/k.yml:2: " in output
