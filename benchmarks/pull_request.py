"""How long a pull request on this repository waits, beside Python's own start-up.

    python benchmarks/pull_request.py [--rounds 15] [--cuda]

The commands are interleaved, and the medians are shown.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from common import COMMAND, commit, repository, timed

PEER = [sys.executable, "-c", "import numpy, yaml, pydantic"]
# The shipped `exp` shares its file with every other one-input kernel, so it gets a copy of it.
ALONE = """\
version: 1
kernels:
  exp_alone:
    op: exp
    source: kernels/cuda/alone.cu
    entry: exp_f32
    args: [x, out, u32(n)]
    grid: [ceil(n / 1024)]
    block: [256]
    inputs: {x: {range: all}}
    claims: {max_ulp: 2, bit_stable: true}
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--cuda", action="store_true", help="also change a CUDA kernel")
    args = parser.parse_args()

    with repository("kernels", "contracts") as root, tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "results.json")
        check = [*COMMAND, "check", "--base", "main", "--json", file]

        def row(title, seconds):
            results = json.loads(file.read_text())
            kernels = {record["kernel"] for record in results["records"]}
            devices = ", ".join(device["slug"] for device in results["devices"]) or "none"
            print(
                f"| {title} | {seconds:.2f} | {seconds / peer:.1f}× | {len(kernels)} | {devices} |"
            )

        (root / "README.md").write_text("No kernel changes.")
        pairs = [(timed(PEER, root)[0], timed(check, root)[0]) for _ in range(args.rounds)]
        peer, idle = map(statistics.median, zip(*pairs, strict=True))
        print("| change | seconds | of the peer | kernels measured | devices opened |")
        print(f"|---|---|---|---|---|\n| peer: `{PEER[-1]}` | {peer:.2f} | | | |")
        row("no kernel", idle)

        touch(root / "kernels/wgsl/softmax.wgsl")
        row("the WGSL softmax", statistics.median(timed(check, root)[0] for _ in range(3)))

        if args.cuda:
            shutil.copy(root / "kernels/cuda/unary.cu", root / "kernels/cuda/alone.cu")
            (root / "contracts/alone.yml").write_text(ALONE)
            commit(root)
            touch(root / "kernels/cuda/alone.cu")
            colds = [{"KERNEL_LEDGER_CACHE": f"{scratch}/{index}"} for index in range(3)]
            seconds = statistics.median(timed(check, root, cold)[0] for cold in colds)
            row("a CUDA `exp` over 2³² inputs, cold cache", seconds)


def touch(file):
    file.write_text(file.read_text() + "// changed\n")


if __name__ == "__main__":
    main()
