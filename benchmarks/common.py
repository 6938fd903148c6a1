"""What the benchmarks share: scratch repositories, and timing whole commands."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-m", "kernel_ledger"]


@contextmanager
def repository(*folders):
    """A git repository that holds copies of some of this project's folders."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for folder in folders:
            shutil.copytree(ROOT / folder, root / folder)
        git(root, "init", "--quiet", "--initial-branch", "main")
        commit(root)
        yield root


def git(root, *args):
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    subprocess.run(["git", *identity, *args], cwd=root, check=True)


def commit(root):
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--allow-empty", "--message", "benchmark")


def timed(command, root, env=None):
    """Wall seconds, and the largest process's peak MiB. The command must succeed."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=root, env=os.environ | (env or {}), stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(output.read().decode())
    return seconds, usage.ru_maxrss / 1024
