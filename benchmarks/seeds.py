"""Whether sound kernels pass whatever inputs are drawn, and how close they come to failing.

python benchmarks/seeds.py [--seeds 20] [--only shipped|twins]
"""

import argparse

from common import ROOT

from kernel_ledger.engine.job import Options
from kernel_ledger.engine.run import run
from kernel_ledger.ledger.diff import share
from kernel_ledger.ledger.plan import plan_checkout

SETS = {"shipped": (ROOT, "*"), "twins": (ROOT / "tests/faults", "*_sound")}


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", choices=SETS)
    args = parser.parse_args()

    for title in [args.only] if args.only else SETS:
        (root, plan), records, passed = plan_checkout(SETS[title][0]), [], 0
        for seed in range(1, args.seeds + 1):
            judged = run(root, plan, Options(seed=seed), [SETS[title][1]], "wgpu")
            records += judged.results.records
            passed += judged.verdict == "pass"
            misses = [f"{r.kernel} {r.label}" for r in judged.failures]
            print(
                f"{title}, seed {seed}: {judged.verdict}",
                *misses,
                *judged.results.errors,
                flush=True,
            )
        kernels, device = len({r.kernel for r in records}), records[0].device
        print(f"{title}: {passed} of {args.seeds} seeds pass, with {kernels} kernels on {device}")
        for stress in (False, True):
            nearest = max(
                (r for r in records if (r.claim == "stress") == stress), key=lambda r: share(r) or 0
            )
            print(f"  nearest: {nearest.kernel} uses {share(nearest):.0%} of {nearest.label}")


if __name__ == "__main__":
    main()
