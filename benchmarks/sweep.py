"""The shipped `exp` kernels on all 2^32 inputs with all three metrics, beside the usual checks.

    python benchmarks/sweep.py cuda     beside torch.testing.assert_close on the same GPU
    python benchmarks/sweep.py wgsl     beside numpy.testing.assert_allclose, scaled up from 2^24
    python benchmarks/sweep.py memory   a WGSL sweep's peak memory at several lengths

Our time is that of a whole sweep: allocating, starting processes, and confirming on the host.
Compiling is left out for both sides. The best of several rounds counts.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from tabulate import tabulate

from kernel_ledger.claims.numeric import METRICS, Numeric
from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core.intervals import ALL, between
from kernel_ledger.core.tree import DiskTree
from kernel_ledger.engine.clock import Clock
from kernel_ledger.engine.job import Job, Options
from kernel_ledger.engine.launching import LoadedKernel
from kernel_ledger.engine.running import CaseRunner
from kernel_ledger.sweep import Sweep

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0))


def open_sweep(name, values=ALL):
    shipped = read_contracts(DiskTree(ROOT)).kernels[name]
    contract = replace(
        shipped,
        inputs={"x": replace(shipped.inputs["x"], range=values)},
        claims=tuple(Numeric(metric, np.inf, outputs=("out",)) for metric in METRICS),
    )
    platform, clock = contract.code.platform, Clock()
    context = contract.code.backend.runtime.connect(platform, None)
    kernel = LoadedKernel(ROOT, contract, context, clock)
    return Sweep(CaseRunner(Job(ROOT, contract, "", (), (), Options()), kernel, None), True)


def run(sweep):
    for case, outputs in sweep.candidates(CORES):
        sweep.runner.judges[0].confirm(case, outputs)


def assert_close_on_every_input():
    import torch

    for start in range(-(2**31), 2**31, 2**28):
        x = torch.arange(start, start + 2**28, dtype=torch.int32, device="cuda").view(torch.float32)
        torch.testing.assert_close(torch.exp(x), torch.exp(x.double()).float(), equal_nan=True)
    torch.cuda.synchronize()


def assert_allclose_on_every_256th_input():
    x = np.arange(0, 2**32, 256, dtype=np.uint32).view(np.float32)
    with np.errstate(all="ignore"):
        expected = np.exp(x.astype(np.float64)).astype(np.float32)
        np.testing.assert_allclose(np.exp(x), expected, rtol=1e-5, atol=1e-5)


def seconds(call, *args):
    start = time.perf_counter()
    call(*args)
    return time.perf_counter() - start


def race(name, rounds, peer_name, peer, scale=1):
    sweep = open_sweep(name)
    times = []
    for _ in range(rounds):
        times.append((seconds(peer) * scale, seconds(run, sweep)))
        print("a round took {:.4g} s and {:.4g} s".format(*times[-1]), file=sys.stderr)
    theirs, ours = np.min(times, axis=0)
    print(f"{sweep.kernel.context.device.name}, {CORES} host cores\n")
    rows = [(peer_name, theirs, 1), ("kernel-ledger", ours, theirs / ours)]
    print(tabulate(rows, ("method", "seconds", "ratio"), "github", floatfmt=("", ".4g", ".1f")))
    for claim, tally in sweep.runner.judges[0].tallies.items():
        print(f"{claim.name}: {tally.figure:.5g} at {tally.element.inputs['x'].hex()}")


def peak_memory(binades):
    """In a fresh process. Linux starts a child's peak at its parent's size, so that is a bound."""
    sweep = open_sweep("exp_f32", between(2.0**-binades, 1))
    elapsed = seconds(run, sweep)
    own, largest = (
        resource.getrusage(who).ru_maxrss // 1024
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return f"{sweep.space.total:,}", f"{elapsed:.1f}", own, largest


def memory():
    fresh = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as processes:
        rows = list(processes.map(peak_memory, (4, 16, 64)))
    print(tabulate(rows, ("inputs", "seconds", "worker, MB", "each judge at most, MB"), "github"))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("what", choices=("cuda", "wgsl", "memory"))
    what = parser.parse_args().what
    if what == "cuda":
        race("exp_all_cuda", 7, "torch.testing.assert_close", assert_close_on_every_input)
    elif what == "wgsl":
        name = "numpy.testing.assert_allclose × 256"
        race("exp_f32", 2, name, assert_allclose_on_every_256th_input, 256)
    else:
        memory()


if __name__ == "__main__":
    main()
