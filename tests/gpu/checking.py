"""`kernel-ledger check`, run as a user runs it, with its result file read back."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Checked:
    exit_code: int
    records: list[dict]

    def record(self, kernel, claim):
        [found] = (r for r in self.records if (r["kernel"], r["claim"]) == (kernel, claim))
        return found

    def failed(self, kernel):
        """The claims that the kernel missed."""
        own = [r for r in self.records if r["kernel"] == kernel]
        assert own, f"{kernel} was not measured"
        return {r["claim"] for r in own if r["result"] != "pass"}


def command(repository, *args):
    argv = [sys.executable, "-m", "kernel_ledger", *args]
    return subprocess.run(argv, cwd=repository, capture_output=True, text=True, timeout=240)


def check(repository, *args):
    done = command(repository, "check", *args, "--json", "results.json")
    assert done.returncode in (0, 1), done.stdout + done.stderr
    results = json.loads((repository / "results.json").read_text())
    assert results["errors"] == []
    return Checked(done.returncode, results["records"])
