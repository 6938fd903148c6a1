"""A crash or a hang is laid at the door of the code that was running."""

import os
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from kernel_ledger.core.tree import DiskTree
from kernel_ledger.engine import pool
from kernel_ledger.engine.job import Options
from kernel_ledger.engine.scheduling import measure
from kernel_ledger.ledger.plan import plan

CONTRACT = """\
version: 1
defaults: {args: [x, out], requires: n <= 4, claims: {max_absolute: 1e-5}}
kernels:
  k:
    op: {inputs: {x: [n]}, outputs: {out: [n]}, reference: refs.py:ref}
    inputs: {x: {encode: refs.py:encode, decode: refs.py:decode}}
    source: k.py
  neighbour: {op: neg, source: neighbour.py}
"""
REFERENCES = """\
import ctypes, os, resource
"import"
def ref(x): "ref"; return -x
def encode(x): "encode"; return x
def decode(x): "decode"; return x
"""
KERNEL = 'import ctypes, os\ndef main(x, out): "main"; out[:] = -x\n'
SEGFAULT = "ctypes.string_at(0)"
# `PyDLL` keeps the GIL, so no thread of the process can tell what it is doing.
HANG = "os.symlink(f'/proc/{os.getpid()}', 'hanging'); ctypes.PyDLL(None).pause()"


@pytest.fixture
def project(repo):
    repo.write("contracts/k.yml", CONTRACT)
    repo.write("refs.py", REFERENCES)
    repo.write("k.py", KERNEL)
    repo.write("neighbour.py", KERNEL)
    return repo


@pytest.mark.parametrize(
    ("where", "fault", "words", "line"),
    [
        ("ref", SEGFAULT, "refs.py:ref: the process was killed (Segmentation fault) at n=", 3),
        ("ref", "print('bye'); os._exit(0)", "its last output: bye", None),
        ("ref", "raise KeyboardInterrupt", "ref raised KeyboardInterrupt", 3),
        ("import", "os.abort()", "its reference crashed in refs.py:", 2),
        ("encode", "os._exit(3)", "refs.py:encode: the process exited with 3", None),
        ("decode", "os.abort()", "refs.py:decode: the process was killed (Aborted)", 5),
    ],
)
def test_a_reference_that_crashes_is_an_error(project, where, fault, words, line):
    project.edit("refs.py", f'"{where}"', fault)
    outcome = project.check("k")
    (error,) = outcome.results["errors"]
    assert (outcome.code, outcome.results["records"]) == (2, [])
    assert (error["kernel"], error["file"], error.get("line")) == ("k", "refs.py", line)
    assert words in error["message"]


def test_a_pull_request_whose_reference_crashes_is_an_error(project):
    base = project.commit()
    project.edit("refs.py", '"ref"', f"print('\\n::error::no'); {SEGFAULT}")
    project.commit()
    outcome = project.check("--base", base)
    assert (outcome.code, "refs.py:3" in outcome.output) == (2, True)
    assert "::error::" not in outcome.output


def test_a_kernel_that_crashes_beside_a_sound_reference_fails(project):
    project.edit("k.py", '"main"', SEGFAULT)
    outcome = project.check("k")
    assert (outcome.code, outcome.failed("k"), outcome.errors) == (1, {"runs"}, [])


def test_a_driver_that_crashes_the_worker_after_the_reference_has_run_fails_the_kernel(project):
    breaks = (
        "from kernel_ledger.backends.python.runtime import PythonContext as C; C.healthy = crash"
    )
    project.edit("refs.py", '"import"', f"crash = lambda self: os.abort()\n{breaks}")
    outcome = project.check("k")
    assert (outcome.code, outcome.failed("k"), outcome.errors) == (1, {"runs"}, [])


def test_a_reference_that_prints_without_end_fills_no_file_and_passes(project):
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))"
    project.edit("refs.py", '"import"', f"{limit}; print('noise' * 10**7)")
    outcome = project.check("k")
    assert (outcome.code, "noise" in outcome.output) == (0, False)


def measure_with_a_hang(project, monkeypatch):
    """One worker's turns at both kernels. The limit is an hour, and is up once a process hangs."""
    monkeypatch.chdir(project.root)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0})
    clock = SimpleNamespace(monotonic=lambda: time.monotonic() + 3601 * Path("hanging").exists())
    monkeypatch.setattr(pool, "time", clock)
    planned = plan(DiskTree(project.root))
    found = measure(project.root, planned, ["k", "neighbour"], Options(timeout=3600))
    assert {record.result for record in found.records if record.kernel == "neighbour"} == {"pass"}
    return found.problems, {r.claim: r for r in found.records if r.kernel == "k"}


@pytest.mark.parametrize("where", ["ref", "decode"])
def test_a_reference_that_hangs_is_an_error(project, monkeypatch, where):
    project.edit("refs.py", f'"{where}"', HANG)
    (problem,), records = measure_with_a_hang(project, monkeypatch)
    assert (problem.file, records) == ("contracts/k.yml", {})
    assert f"did not finish within the time limit of 3600 s, in refs.py:{where}" in problem.message


def test_a_kernel_that_hangs_fails(project, monkeypatch):
    project.edit("k.py", '"main"', HANG)
    problems, records = measure_with_a_hang(project, monkeypatch)
    assert (problems, records["runs"].result) == ((), "fail")
    assert "it did not finish within the time limit of 3600 s" in records["runs"].evidence.detail


def test_the_limit_is_set_on_the_command_line(project):
    project.edit("neighbour.py", '"main"', HANG)
    outcome = project.check("neighbour", "--timeout", 1)
    assert (outcome.code, outcome.failed("neighbour")) == (1, {"runs"})
    assert "time limit of 1 s" in outcome.output
