"""How many of the shipped kernels `kernel-ledger init` gives a passing contract, with no hand edit.

    python benchmarks/init.py [--backend wgpu|cuda] [KERNEL ...]

`init` is told a source and its op, and the entry only if it asks. Its own word does not count: a
`kernel-ledger check` of all the drafts decides. Exits 1 if fewer than 80% pass.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from kernel_ledger.contracts.model import Contract
from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core.tree import DiskTree

ROOT = Path(__file__).resolve().parent.parent
BACKENDS = ("wgpu", "cuda")
TARGET = 0.8


def shipped(backend: str | None, patterns: list[str]) -> list[Contract]:
    """Contracts that differ only in their ranges are one kernel to `init`, so they count once."""
    found = {
        (contract.code.sources, contract.op.name, contract.steps[0].entry): contract
        for name, contract in read_contracts(DiskTree(ROOT)).kernels.items()
        if contract.code.backend.name in ([backend] if backend else BACKENDS)
        and any(fnmatchcase(name, pattern) for pattern in patterns or ["*"])
    }
    # One kernel of each source goes first, since the others only wait for its compiler.
    firsts = {contract.code.sources: contract.name for contract in found.values()}
    return sorted(found.values(), key=lambda contract: contract.name not in firsts.values())


def run(folder: Path, *args: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "kernel_ledger", *args]
    # Many processes at once would each start a thread for every core.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def draft(contract: Contract, scratch: Path) -> str | None:
    """Draft in a repository of its own, and copy the result to the joint one. Gives any fault."""
    own, started = scratch / contract.name, time.monotonic()
    shutil.copytree(ROOT / "kernels", own / "kernels")
    args = ["init", contract.code.sources[0], "--op", contract.op.name]
    done = run(own, *args)
    if asked := done.returncode == 2 and "--entry" in done.stderr:
        done = run(own, *args, "--entry", contract.steps[0].entry)
    for file in own.glob("contracts/*.yml"):
        text = re.sub(r"(?m)^  \S+:$", f"  {contract.name}:", file.read_text())
        (scratch / "joint/contracts" / f"{contract.name}.yml").write_text(text)
    took = f"{time.monotonic() - started:5.1f} s"
    print(f"{took}  exit {done.returncode}  {contract.name}{' --entry' * asked}", flush=True)
    if done.returncode:
        return "\n".join((done.stdout or done.stderr).splitlines()[-60:])
    return None


def misses(contracts: list[Contract], scratch: Path) -> dict[str, str]:
    joint = scratch / "joint"
    (joint / "contracts").mkdir(parents=True)
    shutil.copytree(ROOT / "kernels", joint / "kernels")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        faults = list(pool.map(lambda contract: draft(contract, scratch), contracts))
    found = {one.name: fault for one, fault in zip(contracts, faults, strict=True) if fault}

    drafted = [contract.name for contract in contracts if contract.name not in found]
    if drafted:
        run(joint, "check", *drafted, "--json", "results.json")
        results = json.loads((joint / "results.json").read_text())
        for name in drafted:
            records = [record for record in results["records"] if record["kernel"] == name]
            reasons = [f"{r['claim']}: {r['measured']}" for r in records if r["result"] != "pass"]
            reasons += [e["message"] for e in results["errors"] if e["kernel"] in (name, None)]
            if reasons or not records:
                found[name] = "; ".join(reasons) or "not measured"
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help="names or globs")
    parser.add_argument("--backend", choices=BACKENDS)
    args = parser.parse_args()
    if not (contracts := shipped(args.backend, args.kernels)):
        parser.error("no shipped kernel fits")

    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        missed = misses(contracts, Path(scratch))
    for name, reason in missed.items():
        print(f"\nMISS {name}\n{reason}")
    passed, seconds = len(contracts) - len(missed), time.monotonic() - started
    print(
        f"\n{passed} of {len(contracts)} pass ({passed / len(contracts):.0%}), in {seconds:.0f} s"
    )
    return int(passed < TARGET * len(contracts))


if __name__ == "__main__":
    sys.exit(main())
