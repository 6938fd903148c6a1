"""How long a pull request that changes no kernel waits, beside an earlier release.

    python benchmarks/idle.py [--release COMMIT] [--rounds 151]

Both judge the same pull request, on that release's contracts. The runs go in pairs, since a
machine's speed drifts.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from common import COMMAND, ROOT, git, timed


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--release", default="b034338")
    parser.add_argument("--rounds", type=int, default=151)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        git(root, "clone", "--quiet", "--no-checkout", ROOT, ".")
        git(root, "checkout", "--quiet", "--detach", args.release)
        (root / "README.md").write_text("No kernel changes.")

        def wait(source):
            env = {"PYTHONPATH": str(source / "bot"), "PYTHONDONTWRITEBYTECODE": ""}
            return timed([*COMMAND, "check", "--base", "HEAD"], root, env)[0]

        pairs = [(wait(root), wait(ROOT)) for _ in range(1 + args.rounds)][1:]  # the first compiles
    then, now = map(statistics.median, zip(*pairs, strict=True))
    low, ratio, high = statistics.quantiles(after / before for before, after in pairs)
    print(f"{args.release}: {then:.3f} s; this tree: {now:.3f} s")
    print(f"ratio within a pair: median {ratio:.2f}, quartiles {low:.2f} and {high:.2f}")


if __name__ == "__main__":
    main()
