"""The host's judge, with all three metrics, beside `numpy.testing.assert_allclose` on one core.

    python benchmarks/judge.py [--power 24]

Both get the same f32 outputs of `exp` and the same float64 reference. They take turns, and each
one's least processor time counts. The judge works harder the more errors come near the worst.
"""

import argparse
import time
from functools import partial

import numpy as np
from tabulate import tabulate

from kernel_ledger.claims.numeric import METRICS
from kernel_ledger.core.dtypes import F32
from kernel_ledger.engine.errors import ErrorMetrics

ROUNDS = 9


def seconds(call, repeats):
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats


def compare(got, expected):
    peer = partial(np.testing.assert_allclose, got, expected, rtol=1e-5, atol=1e-5)
    ours = partial(ErrorMetrics(F32).worst, METRICS, got, expected)
    repeats = max(1, 2**20 // max(len(got), 2**12))
    rounds = [(seconds(peer, repeats), seconds(ours, repeats)) for _ in range(ROUNDS)]
    theirs, mine = np.min(rounds, axis=0) * 1000
    return f"{theirs:.3f}", f"{mine:.3f}", f"{theirs / mine:.1f}×"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--power", type=int, default=24, help="of two: the number of elements")
    x = np.random.default_rng(0).uniform(-10, 5, 2 ** parser.parse_args().power).astype(np.float32)
    expected = np.exp(x.astype(np.float64))
    outputs = {"correctly rounded": expected.astype(np.float32), "NumPy's f32 exp": np.exp(x)}
    rows = [
        (name, f"{length:,}", *compare(got[:length], expected[:length]))
        for length in (len(x), 37)
        for name, got in outputs.items()
    ]
    headers = ("outputs", "elements", "assert_allclose, ms", "ours, ms", "ratio")
    print(tabulate(rows, headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
