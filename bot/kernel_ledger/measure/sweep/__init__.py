"""Sweeps: an elementwise kernel on every value in its range, a block at a time.

A sweep only nominates its worst inputs, with the outputs that it saw. `Accuracy` confirms them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kernel_ledger.backends.base import UnlaunchableError
from kernel_ledger.core import floats
from kernel_ledger.measure.accuracy import Accuracy
from kernel_ledger.measure.case import Case
from kernel_ledger.measure.cases import Cases
from kernel_ledger.measure.inputs import Tensors
from kernel_ledger.measure.stage import NAN, ZERO, Fill

MOST_POINTS = 2**32
_BLOCK = 2**20


def is_due(accuracy: Accuracy, exhaustive: bool) -> bool:
    contract, sources = accuracy.contract, accuracy.maker.sources
    packed = any(one.encode for one in contract.inputs.values())
    if contract.op.kind != "elementwise" or not contract.numeric or packed:
        return False
    points = math.prod(source.range.count for source in sources.values())
    on_the_gpu = contract.code.backend == "cuda" and contract.op.reference is None
    narrow = len(sources) == 1 and all(source.dtype.bits <= 16 for source in sources.values())
    return points <= MOST_POINTS and (exhaustive or on_the_gpu or narrow)


def sweep(accuracy: Accuracy, cases: Cases) -> Iterator[tuple[Case, Tensors]]:
    """Each nominee as a case of one point, with what the kernel gave for it."""
    sets = {name: source.range for name, source in accuracy.maker.sources.items()}
    counts = [one.count for one in sets.values()]
    total = math.prod(counts)
    metrics = {claim.name for claim in accuracy.contract.numeric}
    for choice in cases.choices:
        best: dict[tuple[str, str], tuple[float, Case, Tensors]] = {}
        start, size = 0, min(total, _BLOCK)
        while start < total:
            (case,) = cases.of("uniform", [{"n": size}], [choice])
            places = np.unravel_index((start + np.arange(case.work)) % total, counts)
            inputs = {k: sets[k].at(p.astype(np.uint64)) for k, p in zip(sets, places, strict=True)}
            accuracy.kernel.clock.progress("the sweep", 0.5 + 0.5 * start / total)
            try:
                with accuracy.kernel.stage(case, inputs) as stage:
                    outputs = stage.launch(Fill(ZERO, NAN)).outputs
            except UnlaunchableError:
                size //= 2
                continue
            seen = {name: floats.widened(array) for name, array in inputs.items()}
            expected = accuracy.oracle.expected(seen, case.values)
            flushed = accuracy.oracle.flushed(seen, case.values)
            for name, got in outputs.items():
                yardstick = accuracy.yardsticks[name]
                nearest = yardstick.nearest(got, expected[name], [one[name] for one in flushed])
                for metric, (figure, place) in yardstick.worst(metrics, got, nearest).items():
                    if figure > best.get((name, metric), (0.0,))[0]:
                        point = {k: float(v[place]) for k, v in seen.items()}
                        small = replace(cases.points(point)[0], params=case.params)
                        saw = {k: np.full(small.work, v[place]) for k, v in outputs.items()}
                        best[name, metric] = (figure, small, saw)
            start += case.work
        yield from ((case, saw) for _, case, saw in best.values())
