"""The time and memory of `make check`, with every process that it starts counted.

python benchmarks/make_check.py
"""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

from common import COMMAND, ROOT


def resident(pid):
    """MiB, of a process and all its descendants. Shared pages count once for each."""
    with suppress(OSError, IndexError):
        process = Path("/proc", str(pid))
        own = int((process / "status").read_text().split("VmRSS:")[1].split()[0]) / 1024
        children = " ".join(file.read_text() for file in process.glob("task/*/children"))
        return own + sum(map(resident, children.split()))
    return 0


def main():
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([*COMMAND, "check", "--backend", "wgpu"], cwd=ROOT) as check:
        while check.poll() is None:
            peak = max(peak, resident(check.pid))
            time.sleep(0.05)
    print(f"{time.perf_counter() - start:.0f} s, and {peak:.0f} MiB at the peak")


if __name__ == "__main__":
    main()
