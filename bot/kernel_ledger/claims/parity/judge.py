"""Launching two kernels on the same inputs, and taking the difference."""

from __future__ import annotations

import math

import numpy as np

from kernel_ledger.backends.base import UnlaunchableError
from kernel_ledger.claims.parity import Parity
from kernel_ledger.core import floats
from kernel_ledger.core.floats import Array
from kernel_ledger.engine.errors import distances
from kernel_ledger.engine.judge import Judge
from kernel_ledger.engine.pair import FILL, Pair, pairs
from kernel_ledger.engine.tally import Observation, Tally


class ParityJudge(Judge[Parity]):
    def finish(self) -> None:
        pairs(self.runner, self.claims, self._compare)

    def evidence(self, tally: Tally) -> dict[str, object]:
        return {"coverage": "sampled"}

    def _compare(self, pair: Pair, claim: Parity) -> None:
        tally = self.tallies[claim]
        for case in pair.shared([*pair.cases.stated, *pair.cases.boundary]):
            try:
                with pair.bind(case) as (inputs, bound):
                    ours, theirs = (side.launch(FILL).outputs for side in bound)
            except UnlaunchableError:
                continue
            for name, got in ours.items():
                errors = _differences(pair, claim, name, got.ravel(), theirs[name].ravel())
                place, expected = int(errors.argmax()), floats.widened(theirs[name])
                one = Observation(case, name, got, expected, inputs, self.contract.op)
                tally.add(case, float(errors[place]), one, place)
        if not tally.holds:
            shared = f"the expected value is {claim.other}'s"
            tally.detail = shared if tally.case else f"no case suits {claim.other} too"


def _differences(pair: Pair, claim: Parity, name: str, ours: Array, theirs: Array) -> Array:
    dtype = pair.contract.dtypes[name]
    a, b = floats.widened(ours), floats.widened(theirs)
    if not dtype.is_float:
        return np.where(a != b, math.inf, 0.0)
    if claim.absolute:
        with np.errstate(invalid="ignore"):
            return np.where(np.isfinite(a) & np.isfinite(b), np.abs(a - b), math.inf)
    flushed = pair.contract.flush_subnormals & (a == 0) & floats.subnormal(b, dtype)
    flushed |= pair.other.flush_subnormals & (b == 0) & floats.subnormal(a, dtype)
    return np.where(flushed, 0.0, distances(ours, theirs))
