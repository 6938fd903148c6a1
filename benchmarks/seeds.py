"""Whether sound kernels pass whatever inputs are drawn, and how close they come to failing.

python benchmarks/seeds.py [--seeds 20] [--only shipped|twins|reported|gradients] [--backend wgpu]
"""

import argparse
from concurrent.futures import ThreadPoolExecutor

from common import ROOT

from kernel_ledger.engine.job import Options
from kernel_ledger.engine.run import run
from kernel_ledger.ledger.diff import share
from kernel_ledger.ledger.plan import plan_checkout

SETS = {
    "shipped": (ROOT, ["*"]),
    "twins": (ROOT / "tests/faults", ["*_sound"]),
    "reported": (ROOT / "tests/reported", ["*_sound"]),
    "gradients": (ROOT / "tests/called/autograd", ["sound", "row_sum_f16"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--only", choices=SETS)
    parser.add_argument("--backend", help="all by default, which takes an NVIDIA GPU")
    parser.add_argument("--together", type=int, default=1, help="seeds that run side by side")
    args = parser.parse_args()

    def judge(title, seed):
        folder, patterns = SETS[title]
        judged = run(*plan_checkout(folder), Options(seed=seed), patterns, args.backend)
        misses = [f"{r.kernel} {r.label}" for r in judged.failures]
        print(
            f"{title}, seed {seed}: {judged.verdict}", *misses, *judged.results.errors, flush=True
        )
        return judged

    for title in [args.only] if args.only else SETS:
        seeds = range(args.first, args.first + args.seeds)
        with ThreadPoolExecutor(args.together) as threads:
            runs = list(threads.map(judge, [title] * args.seeds, seeds))
        records = [record for judged in runs for record in judged.results.records]
        passed = sum(judged.verdict == "pass" for judged in runs)
        kernels, devices = len({r.kernel for r in records}), sorted({r.device for r in records})
        print(f"{title}: {passed} of {args.seeds} seeds pass, with {kernels} kernels on", *devices)
        for claim in sorted({r.claim for r in records if not r.kind.counts_faults}):
            nearest = max((r for r in records if r.claim == claim), key=lambda r: share(r) or 0)
            print(f"  nearest: {nearest.kernel} uses {share(nearest) or 0:.0%} of {nearest.label}")


if __name__ == "__main__":
    main()
