"""However the command ends, no process that it led to is left."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.repository import COMMAND

CONTRACT = """\
version: 1
kernels:
  k:
    op: {like: neg, reference: refs.py:ref}
    source: k.py
    args: [x, out]
    requires: n <= 4
    claims: {max_absolute: 1e-5}
"""
HELPER = """\
import ctypes, os, subprocess, sys
subprocess.Popen(["sleep", "600"])
subprocess.run("sleep 600 &", shell=True, start_new_session=True)  # a daemon
def hang():
    open("../hanging", "w").close()
    ctypes.PyDLL(None).pause()  # which keeps the GIL
"""


@pytest.fixture
def project(repo):
    repo.write("contracts/k.yml", CONTRACT)
    repo.write("helper.py", HELPER)
    repo.write("k.py", 'from helper import *\ndef main(x, out): "main"; out[:] = -x')
    repo.write("refs.py", 'from helper import *\ndef ref(x): "ref"; return -x')
    yield repo
    for pid in running_in(repo):
        os.kill(pid, signal.SIGKILL)


def running_in(project):
    """The processes whose working directory is the test's own repository, with their names."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink() == project.root:
                found[int(process.name)] = (process / "comm").read_text().strip()
    return found


def eventually(condition):
    return any(condition() or time.sleep(0.05) for _ in range(1200))


def kill_when(condition, project, *args, kill=os.kill):
    with subprocess.Popen([*COMMAND, *args], cwd=project.root, process_group=0) as command:
        try:
            assert eventually(condition)
        finally:
            kill(command.pid, signal.SIGKILL)
    assert eventually(lambda: not running_in(project)), running_in(project)


@pytest.mark.parametrize(
    ("file", "where", "kill"), [("k.py", "main", os.kill), ("refs.py", "ref", os.killpg)]
)
def test_a_killed_command_leaves_nothing_of_a_kernel_or_a_reference(project, file, where, kill):
    project.edit(file, f'"{where}"', "hang()")
    kill_when((project.root.parent / "hanging").exists, project, "check", kill=kill)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="judges need a second core")
def test_a_killed_command_leaves_no_judge_of_a_sweep(project):
    project.edit("contracts/k.yml", "requires: n <= 4", "inputs: {x: {range: [1, 32]}}")
    project.edit("refs.py", '"ref"', "os.sched_getscheduler(0) == os.SCHED_BATCH and hang()")
    kill_when((project.root.parent / "hanging").exists, project, "check", "--exhaustive")


@pytest.mark.nvcc
def test_a_killed_command_leaves_no_compiler(project, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(project.root.parent))
    os.mkfifo(endless := project.root.parent / "endless.h")
    project.write("k.cu", f'#define ENDLESS "{endless}"\n#include ENDLESS\n')
    project.edit("contracts/k.yml", "k.py", "k.cu\n    entry: k\n    grid: [1]\n    block: [1]")
    kill_when(lambda: "cc1plus" in running_in(project).values(), project, "lint", "--compile")


@pytest.mark.parametrize(("fault", "code"), [("pass", 0), ("os.abort()", 1)])
def test_a_command_that_ends_by_itself_leaves_nothing(project, fault, code):
    project.edit("k.py", '"main"', fault)
    assert (project.check().code, running_in(project)) == (code, {})
