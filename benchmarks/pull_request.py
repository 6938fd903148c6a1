"""How long a pull request on this repository waits, beside Python's own start-up.

    python benchmarks/pull_request.py [--rounds 15]

The commands are interleaved, and the medians are shown.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from common import COMMAND, repository, timed

PEER = [sys.executable, "-c", "import numpy, yaml, pydantic"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--rounds", type=int, default=15)
    rounds = parser.parse_args().rounds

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
        pairs = [(timed(PEER, root)[0], timed(check, root)[0]) for _ in range(rounds)]
        peer, idle = map(statistics.median, zip(*pairs, strict=True))
        print("| change | seconds | of the peer | kernels measured | devices opened |")
        print(f"|---|---|---|---|---|\n| peer: `{PEER[-1]}` | {peer:.2f} | | | |")
        row("no kernel", idle)

        with (root / "kernels/wgsl/softmax.wgsl").open("a") as source:
            source.write("// changed\n")
        row("the WGSL softmax", statistics.median(timed(check, root)[0] for _ in range(3)))


if __name__ == "__main__":
    main()
