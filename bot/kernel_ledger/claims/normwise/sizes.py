"""How large an output is, for the claims that measure its error against that.

A handful of results may all be near zero by chance. And on rows of up to three elements some are
zero by their nature, as a norm's gradient is, which leaves a kernel nothing but its roundings.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from kernel_ledger.cases.case import Case
from kernel_ledger.core.floats import Array
from kernel_ledger.engine import cancelling
from kernel_ledger.engine.running import CaseRunner
from kernel_ledger.engine.tally import Observation

_ENOUGH = 32  # results, for their size to be no accident
_MOST_DRAWS, _MOST_DRAWN = 16, 2**20  # and their work together
_NEARLY_ZERO = 2.0**-6  # of the usual size
GROSS = 2.0**-5  # of the usual size: past this, an error is no rounding


@dataclass(frozen=True)
class Size:
    """Each is a root mean square."""

    rms: float
    vanishes: bool = False  # by its nature, so `rms` is that of an ordinary small case
    terms: float = 0.0  # that a gradient on tiny rows is the difference of


class Sizes:
    def __init__(self, runner: CaseRunner) -> None:
        self.runner, self.op = runner, runner.contract.op
        self._drawn: dict[str, dict[str, float]] = {}

    def of(self, one: Observation) -> Size:
        case, own = one.case, rms(one.expected)
        if one.expected.size < _ENOUGH:
            own = max(own, self._typical(case)[one.output])
        if not cancelling.tiny_rows(self.runner.reference, case):
            return Size(own)
        usual = self._typical(self.runner.cases.small)[one.output]
        terms = cancelling.terms(self.runner.reference, case, one.inputs).get(one.output)
        return Size(max(own, usual), own < _NEARLY_ZERO * usual, 0 if terms is None else rms(terms))

    def _typical(self, case: Case) -> dict[str, float]:
        """Over other draws of the same shape."""
        usual, runner = Case(case.sizes, case.params), self.runner
        if usual.label not in self._drawn:
            least = min(math.prod(self.op.shape(name, usual.values)) for name in self.op.outputs)
            count = min(math.ceil(_ENOUGH / least), _MOST_DRAWS, max(_MOST_DRAWN // usual.work, 4))
            found = []
            for seed in range(1, count + 1):
                inputs = runner.maker.make(replace(usual, seed=-seed), edges=False)
                seen = runner.reference.pack(inputs, usual.values)[1]
                found.append(runner.reference.expected(seen, usual.values))
            self._drawn[usual.label] = {
                name: rms(np.array([rms(one[name]) for one in found])) for name in self.op.outputs
            }
        return self._drawn[usual.label]


def rms(values: Array) -> float:
    """Of the finite ones. Their squares may be past float64."""
    sizes = np.abs(values[np.isfinite(values)], dtype=np.float64)
    top = float(sizes.max(initial=0))
    return top and top * math.sqrt(float(np.square(sizes / top).sum()) / values.size)
