"""What version 2 costs: the shipped kernels, beside the same contracts marked as version 1.

    python benchmarks/versions.py [--backend wgpu] [KERNEL...]

With no names it times them all together, and with names each one alone. The compile cache is warm.
"""

import argparse

from common import COMMAND, repository, timed


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("kernels", nargs="*", default=["*"])
    parser.add_argument("--backend")
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()

    with repository("kernels", "contracts") as old, repository("kernels", "contracts") as new:
        for file in old.glob("contracts/**/*.yml"):
            file.write_text(file.read_text().replace("version: 2", "version: 1"))
        print("| kernel | version 1 | version 2 | ratio | largest process |\n|---|---|---|---|---|")
        for name in args.kernels:
            check = [
                *COMMAND,
                "check",
                name,
                *(["--backend", args.backend] if args.backend else []),
            ]
            rounds = [(timed(check, old), timed(check, new)) for _ in range(args.rounds)]
            (first, _), (second, peak) = map(min, zip(*rounds, strict=True))
            cells = f"{first:.1f} s | {second:.1f} s | {second / first:.2f} | {peak:.0f} MiB"
            print(f"| `{name}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
