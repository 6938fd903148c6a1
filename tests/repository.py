"""A temporary repository, and the command line run inside it."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "kernel_ledger"]


@dataclass
class Outcome:
    code: int
    output: str
    results: dict | None = None

    @property
    def verdict(self):
        return self.results["verdict"]

    @property
    def errors(self):
        return [error["message"] for error in self.results["errors"]]

    def record(self, kernel, claim):
        (found,) = (
            r for r in self.results["records"] if (r["kernel"], r["claim"]) == (kernel, claim)
        )
        return found

    def failed(self, kernel):
        """The claims that a kernel was measured on, and missed."""
        records = [record for record in self.results["records"] if record["kernel"] == kernel]
        assert records, f"{kernel} was not measured:\n{self.output}"
        return {r["claim"] for r in records if r["result"] == "fail" and r["measured"] is not None}


@dataclass
class Repository:
    root: Path

    @classmethod
    def create(cls, root):
        root.mkdir(parents=True, exist_ok=True)
        repository = cls(root)
        repository.git("init", "-q", "-b", "main")
        return repository

    def git(self, *args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, "-c", "commit.gpgsign=false", *args]
        return subprocess.check_output(command, cwd=self.root, text=True).strip()

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())

    def read(self, path):
        return (self.root / path).read_text()

    def edit(self, path, old, new):
        assert old in self.read(path)
        (self.root / path).write_text(self.read(path).replace(old, new))

    def copy(self, source, path=None):
        """Copy a file or folder of this project's."""
        target = self.root / (path or source)
        target.parent.mkdir(parents=True, exist_ok=True)
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, target, dirs_exist_ok=True)
        else:
            shutil.copy(ROOT / source, target)

    def commit(self, message="change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def run(self, *args, env=None):
        done = subprocess.run(
            [*COMMAND, *map(str, args)],
            cwd=self.root,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert "Traceback" not in done.stdout, done.stdout
        return Outcome(done.returncode, done.stdout)

    def measure(self, command, *args, env=None):
        """Run `check` or `seed`, and read its results."""
        file = self.root.parent / "results.json"
        file.unlink(missing_ok=True)
        outcome = self.run(command, *args, "--json", file, env=env)
        outcome.results = json.loads(file.read_text())
        return outcome

    def check(self, *args, env=None):
        return self.measure("check", *args, env=env)
